"""The state of an unfinished stage, from which training goes on as if it had never stopped."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from af_agents.checkpoint import write_whole
from af_agents.training.devices import generator

Curve = list[tuple[int, float]]


def save_snapshot(
    path: Path, tensors: Mapping[str, Tensor], optimiser: torch.optim.Optimizer, curve: Curve
) -> None:
    moments = {
        f"optimiser/{index}/{name}": value
        for index, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }
    progress = {"random": generator().get_state(), "curve": torch.tensor(curve, dtype=torch.float64)}
    everything = {**tensors, **moments, **progress}
    write_whole(
        path, save({key: value.detach().cpu().contiguous().clone() for key, value in everything.items()})
    )


def restore_snapshot(path: Path, tensors: Mapping[str, Tensor], optimiser: torch.optim.Optimizer) -> Curve:
    """The curve so far, which ends at the step reached. It is empty if there is nothing to resume."""
    try:
        stored = load(path.read_bytes())
    except (OSError, SafetensorError):
        return []
    if any(key not in stored or stored[key].shape != value.shape for key, value in tensors.items()):
        return []
    for key, value in tensors.items():
        value.copy_(stored[key])
    state = optimiser.state_dict()
    for key, value in stored.items():
        if key.startswith("optimiser/"):
            _, index, name = key.split("/")
            # The fused optimiser walks a weight and its moments through memory side by side.
            weight = optimiser.param_groups[0]["params"][int(index)]
            moment = torch.empty_like(weight).copy_(value) if value.shape == weight.shape else value
            state["state"].setdefault(int(index), {})[name] = moment
    optimiser.load_state_dict(state)
    generator().set_state(stored["random"])
    return [(int(step), loss) for step, loss in stored["curve"].tolist()]
