"""A latent-action model, trained in a loop of one's own and scored by the harness.

python examples/own_loop.py [DATASET]   # any task with state observations and continuous actions
"""

import copy
import sys

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

import af_agents
import af_bench
from af_datasets import ActionFreeData, Grounding
from af_datasets.types import Array

STEPS, VALIDATE_EVERY = 3000, 1000


def mlp(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, outputs)
    )


class LatentPolicy(nn.Module):
    """Finds what explains each step, clones that, and maps it to real actions with the labels."""

    def __init__(self, data: ActionFreeData, grounding: Grounding) -> None:
        super().__init__()
        self.data, self.labels, self.space = data.observed, grounding.labels, grounding.action_space
        observations = np.asarray(data.observations)
        self.centre, self.spread = observations.mean(0), observations.std(0) + 1e-6
        self.step_size = (observations[self.data.rows + 1] - observations[self.data.rows]).std(0) + 1e-6
        size, width = observations.shape[1], self.labels.actions.shape[1]
        self.inverse, self.dynamics = mlp(2 * size, width), mlp(size + width, size)
        self.prior, self.decoder = mlp(size, width), nn.Linear(width, width)

    def states(self, observations: Array) -> Tensor:
        return torch.tensor((observations - self.centre) / self.spread, dtype=torch.float32)

    def explain(self, now: Array, then: Array) -> tuple[Tensor, Tensor, Tensor]:
        """The states, the moves out of them, and the latent actions behind those."""
        states, moves = self.states(now), torch.tensor((then - now) / self.step_size, dtype=torch.float32)
        return states, moves, self.inverse(torch.cat([states, moves], -1))

    def losses(self, rng: np.random.Generator) -> dict[str, Tensor]:
        runs = self.data.windows(32, length=8, rng=rng)  # each field has the axes (run, step, ...)
        states, moves, latents = self.explain(runs.observations, runs.next_observations)
        *_, labelled = self.explain(self.labels.observations, self.labels.next_observations)
        return {
            "dynamics": mse_loss(self.dynamics(torch.cat([states, latents], -1)), moves),
            "cloning": mse_loss(self.prior(states), latents.detach()),
            "decoding": mse_loss(self.decoder(labelled), torch.tensor(self.labels.actions)),
        }

    @torch.no_grad()
    def act(self, observation: Array) -> Array:
        action = self.decoder(self.prior(self.states(observation))).numpy()
        return np.clip(action, self.space.low, self.space.high)

    # The rest is optional. The first gives `latent_action_fit`, and the second a checkpoint.

    @torch.no_grad()
    def latent_actions(self) -> Tensor:
        return self.explain(*(self.data.observations[self.data.rows + after] for after in (0, 1)))[2]

    def save(self, path: str) -> None:
        torch.save(self.state_dict(), path)


def main(dataset: str = "af/reacher/expert-v0", seed: int = 0) -> None:
    torch.manual_seed(seed)
    with af_bench.open_task(dataset, seed=seed) as task:
        policy, rng = LatentPolicy(task.data, task.grounding), np.random.default_rng(seed)
        optimiser, candidates = torch.optim.Adam(policy.parameters(), 1e-3), []
        for step in range(1, STEPS + 1):
            losses = policy.losses(rng)
            optimiser.zero_grad()
            torch.stack(list(losses.values())).sum().backward()
            optimiser.step()
            if step % 100 == 0:
                af_agents.log(step, **losses)
            if step % VALIDATE_EVERY == 0:
                score = task.validate(policy, episodes=10)["score"]
                af_agents.log(step, validation_score=score)
                candidates.append((score, copy.deepcopy(policy.state_dict())))
        policy.load_state_dict(max(candidates, key=lambda candidate: candidate[0])[1])
        result = task.test(policy, out="results/own-loop", name="latent-policy")
    print(f"score {result['score']:.1f}, latent_action_fit {result['latent_action_fit']:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
