"""Forks, as a researcher would write them. A stored sample names `TorchBC` and `TorchPolicy`."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import nn

from af_agents import storable
from af_agents.algorithms.afscq import AFSCQ
from af_agents.algorithms.bc import BC
from af_agents.algorithms.iql import IQL, IQLSettings
from af_agents.algorithms.planners.afscq_graph import GraphPlanner
from af_agents.model_free.agent import Learned
from af_agents.training.loop import minimise


class Halved(IQL):
    """It keeps the name `iql`."""

    def act(self, observation):
        return super().act(observation) / 2


class PessimistSettings(IQLSettings):
    pessimism: float = 1.0


class Pessimist(IQL):
    name = "pessimist"
    defaults = PessimistSettings()

    def q_loss(self, q, value, batch):
        penalty = self.settings.pessimism * q(batch.states, batch.actions).mean()
        return super().q_loss(q, value, batch) + penalty


class WaryGraphPlanner(GraphPlanner):
    def certificate(self):
        certificate = super().certificate()
        return replace(certificate, threshold=certificate.threshold / 2)


class Wary(AFSCQ):
    name = "wary"
    graph_planner = WaryGraphPlanner


def network():
    return nn.Sequential(nn.Linear(2, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 2), nn.Tanh())


@storable
@dataclass(frozen=True)
class TorchPolicy:
    weights: dict

    @cached_property
    def net(self):
        net = network()
        net.load_state_dict(self.weights)
        return net.eval().requires_grad_(False)

    def __call__(self, latent):
        return self.net(torch.tensor(latent[None], dtype=torch.float32))[0].numpy()


class TorchBC(BC):
    name = "torch-bc"

    def learn(self, data):
        labelled, actions, _ = data.labelled()
        net = network()
        states, actions = (torch.tensor(part, dtype=torch.float32) for part in (labelled.states, actions))
        minimise("policy", lambda step: (net(states) - actions).square().mean(), [net], steps=20)
        return Learned(TorchPolicy(net.state_dict()))
