"""The shape of a graph, in numbers."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from af_datasets.types import Array


def graph_summary(terminal: Array, sources: Array, targets: Array) -> dict[str, float]:
    """Edges from a node to itself lead nowhere, and are not counted."""
    moving = sources != targets
    links = sparse.csr_array(
        (np.ones(moving.sum()), (sources[moving], targets[moving])), (len(terminal),) * 2
    )
    degrees = np.diff(links.indptr)[~terminal]
    sizes = np.bincount(connected_components(links, directed=False)[1])
    quantiles = np.quantile(degrees, [0.1, 0.5, 0.9]).tolist()
    return {
        "nodes": len(terminal),
        "edges": links.nnz,
        "dead_ends": int((degrees == 0).sum()),
        **dict(zip(("degree_p10", "degree_median", "degree_p90"), quantiles, strict=True)),
        "components": len(sizes),
        "largest_component_share": float(sizes.max() / len(terminal)),
    }
