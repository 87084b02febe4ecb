"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import torch
from torch import Tensor, nn

from af_agents.errors import AgentError
from af_agents.training.options import current_options
from af_agents.training.snapshots import restore_snapshot, save_snapshot

_STEPS_PER_POINT = 50
_SECONDS_PER_SNAPSHOT = 5


def minimise(
    name: str,
    loss_at: Callable[[int], Tensor],
    modules: Iterable[nn.Module],
    steps: int,
    learning_rate: float = 3e-3,
    kept: Iterable[Tensor] = (),
    decay: float = 0.0,
) -> None:
    """AdamW with a learning rate that falls linearly to zero.

    To be resumable, `loss_at` must draw its random numbers from torch, and change nothing but
    `modules` and `kept`.
    """
    options, together = current_options(), nn.ModuleList(modules)
    stage = options.stage_name(name)
    optimiser = torch.optim.AdamW(
        [p for p in together.parameters() if p.requires_grad], weight_decay=decay, fused=True
    )
    tensors = together.state_dict() | {f"kept/{index}": value for index, value in enumerate(kept)}
    path = options.snapshots / f"{stage}.safetensors" if options.snapshots else None
    curve = restore_snapshot(path, tensors, optimiser) if path else []
    for point in curve:
        options.record(stage, *point)
    done, saved_at = curve[-1][0] if curve else 0, time.monotonic()

    resuming = f", resuming at step {done:,} of {steps:,}" if done else ""
    with options.progress(f"Training the {stage}{resuming}", steps - done) as advance:
        for start in range(done, steps, _STEPS_PER_POINT):
            stretch, total = range(start, min(start + _STEPS_PER_POINT, steps)), torch.zeros(())
            for step in stretch:
                optimiser.param_groups[0]["lr"] = learning_rate * (1 - step / steps)
                loss = loss_at(step)
                optimiser.zero_grad()
                torch.autograd.backward(loss)
                optimiser.step()
                total += loss.detach()
            if not math.isfinite(total):
                raise AgentError(
                    f"Training the {stage} diverged by step {stretch.stop}: its loss is {total.item()}. "
                    "Check the data for huge or missing values, and the agent's settings."
                )
            curve.append((stretch.stop, total.item() / len(stretch)))
            options.record(stage, *curve[-1])
            advance(len(stretch))
            if path and (stretch.stop == steps or time.monotonic() - saved_at > _SECONDS_PER_SNAPSHOT):
                with suppress(OSError):  # a full disk should cost the snapshot and not the run
                    save_snapshot(path, tensors, optimiser, curve)
                saved_at = time.monotonic()
