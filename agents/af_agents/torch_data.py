"""Transitions for a PyTorch DataLoader."""

import torch
from torch import Tensor
from torch.utils.data import Dataset

from af_datasets.types import ActionFreeData


class TransitionDataset(Dataset[dict[str, Tensor]]):
    """One item a transition of `data.observed`. Frames stay bytes with channels last, unpacked on demand.

    With a `length`, an item is a run of that many steps of one episode, along a new first axis.
    """

    def __init__(self, data: ActionFreeData, length: int | None = None) -> None:
        self.data, self.length = data.observed, length
        self._starts = self.data.window_starts(1 if length is None else length)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, item: int) -> dict[str, Tensor]:
        data, start = self.data, self._starts[item]
        row = data.rows[start]
        if self.length is None:
            index, now, then = start, data.observations[row], data.observations[row + 1]
        else:
            seen = data.observations[row : row + self.length + 1]
            index, now, then = slice(start, start + self.length), seen[:-1], seen[1:]
        return {
            "observation": torch.tensor(now),
            "next_observation": torch.tensor(then),
            "reward": torch.tensor(data.rewards[index], dtype=torch.float32),
            "terminated": torch.tensor(data.terminations[index]),
            "truncated": torch.tensor(data.truncations[index]),
            "demonstrator_id": torch.tensor(data.demonstrator_ids[index]),
        }
