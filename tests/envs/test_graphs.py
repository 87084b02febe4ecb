"""Without an old SciPy at hand. tests/test_lowest_versions.py installs one."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.sparse import csgraph

import af_envs  # noqa: F401

SEARCHES = [
    "af_envs.chance.rules.breadth_first_order",
    "af_envs.mazes.squares.dijkstra",
    "af_envs.layouts.rooms.dijkstra",
    "af_envs.layouts.rooms.minimum_spanning_tree",
    "af_envs.rover.env.dijkstra",
]


@pytest.mark.parametrize("search", SEARCHES)
def test_csgraph_is_given_32_bit_indices(search, monkeypatch):
    types = set()

    def watched(graph, *args, **kwargs):
        types.update([graph.indices.dtype.type, graph.indptr.dtype.type])
        return getattr(csgraph, search.rpartition(".")[2])(graph, *args, **kwargs)

    monkeypatch.setattr(search, watched)
    for name in ("Chance", "Rover"):
        gym.make(f"AF/{name}-v0").unwrapped.demonstrators()
    assert types == {np.int32}
