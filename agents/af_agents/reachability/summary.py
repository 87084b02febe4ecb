"""The shape of a graph, in numbers."""

import warnings

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from af_agents.errors import GraphWarning
from af_datasets.types import Array

_DEGREE_QUANTILES = {"min": 0, "p10": 0.1, "p25": 0.25, "median": 0.5, "p75": 0.75, "p90": 0.9, "max": 1}
_CONNECTED = 0.95  # a few stray nodes do not make a graph disconnected


def graph_summary(terminal: Array, sources: Array, targets: Array) -> dict[str, float]:
    """Edges from a node to itself lead nowhere, and are not counted."""
    moving = sources != targets
    ends = sources[moving].astype(np.int32), targets[moving].astype(np.int32)  # csgraph's own index type
    links = sparse.csr_array((np.ones(moving.sum()), ends), (len(terminal),) * 2)
    degrees = np.diff(links.indptr)[~terminal]
    sizes = np.bincount(connected_components(links, directed=False)[1])
    return {
        "nodes": len(terminal),
        "edges": links.nnz,
        "dead_ends": int((degrees == 0).sum()),
        **{f"degree_{name}": float(np.quantile(degrees, q)) for name, q in _DEGREE_QUANTILES.items()},
        "components": len(sizes),
        "largest_component_share": float(sizes.max() / len(terminal)),
    }


def warn_if_broken(agent: str, summary: dict[str, float]) -> None:
    if summary["edges"] == 0:
        trouble = "empty, so it can only imitate the logged steps"
    elif summary["largest_component_share"] < _CONNECTED:
        trouble = (
            f"disconnected: the largest of its {summary['components']:,} components holds "
            f"{summary['largest_component_share']:.0%} of the nodes, and no plan leads from one to another"
        )
    else:
        return
    warnings.warn(f"The graph of {agent} is {trouble}.", GraphWarning, stacklevel=3)
