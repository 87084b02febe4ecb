"""Transitions for a PyTorch DataLoader."""

import torch
from torch import Tensor
from torch.utils.data import Dataset

from af_datasets.types import ActionFreeData


class TransitionDataset(Dataset[dict[str, Tensor]]):
    """One item a transition. Frames stay bytes with channels last, and are unpacked on demand."""

    def __init__(self, data: ActionFreeData) -> None:
        self.data = data

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        data, row = self.data, self.data.rows[index]
        return {
            "observation": torch.tensor(data.observations[row]),
            "next_observation": torch.tensor(data.observations[row + 1]),
            "reward": torch.tensor(data.rewards[index], dtype=torch.float32),
            "terminated": torch.tensor(data.terminations[index]),
            "truncated": torch.tensor(data.truncations[index]),
            "demonstrator_id": torch.tensor(data.demonstrator_ids[index]),
        }
