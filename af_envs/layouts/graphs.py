"""Graphs in the form that SciPy's `csgraph` takes."""

from typing import Any

import numpy as np
from scipy import sparse

from af_envs.arrays import Array


def graph_of(nodes: int, tails: Array, heads: Array, lengths: Array | float = 1.0) -> Any:
    """Each edge leads from its tail to its head. SciPy before 1.17.1 refuses 64-bit indices."""
    ends = tails.astype(np.int32), heads.astype(np.int32)
    return sparse.csr_array((np.full(len(tails), lengths), ends), (nodes, nodes))
