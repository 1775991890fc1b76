"""Where a task's transitions can lead, and in how many moves. It depends on no reward."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from neuroplan.tasks.parsing import Floats, entry_rows


def state_graph(transitions: sparse.csr_array) -> sparse.csr_array:
    """(state, next state): non-zero where some action can lead."""
    rows, states = transitions.shape
    origins = entry_rows(transitions) // (rows // states)
    return sparse.csr_array((transitions.data, (origins, transitions.indices)), shape=(states, states))


def has_loop(graph: sparse.csr_array) -> bool:
    from scipy.sparse.csgraph import connected_components

    return bool(
        graph.diagonal().any() or connected_components(graph, connection="strong")[0] < graph.shape[0]
    )


def fewest_moves(graph: sparse.csr_array | sparse.csc_array, origins: NDArray[np.bool_]) -> Floats:
    """To each state from the nearest of the origins, or infinity."""
    from scipy.sparse.csgraph import dijkstra

    return np.asarray(dijkstra(graph, indices=np.flatnonzero(origins), unweighted=True, min_only=True))


def path_chances(
    transitions: sparse.csr_array, chances: Floats, origins: NDArray[np.bool_], moves: int
) -> tuple[Floats, Floats]:
    """(row, state): the chances of the likeliest and of the rarest path there, within so many moves, or 0 and 1.

    `chances` has a row for each version of these transitions.
    """
    sources = entry_rows(transitions) // (transitions.shape[0] // len(origins))
    likeliest = np.tile(origins[:, None], len(chances)).astype(np.float64)
    rarest = np.ones_like(likeliest)
    for _ in range(moves):
        through = likeliest[sources] * chances.T
        np.minimum.at(rarest, transitions.indices, np.where(through > 0, rarest[sources] * chances.T, 1))
        np.maximum.at(likeliest, transitions.indices, through)
    return likeliest.T, rarest.T


def reachable_by_step(
    graph: sparse.csr_array, start: NDArray[np.bool_], horizon: int | None
) -> NDArray[np.bool_]:
    """(step, state): before each choice, and last. Without a horizon, before any choice and after any."""
    if horizon is None:
        ever = np.isfinite(fewest_moves(graph, start))
        return np.array([ever, graph.T @ ever > 0])
    reachable = np.zeros((horizon + 1, len(start)), dtype=np.bool_)
    reachable[0], arrivals = start, graph.T
    for step in range(horizon):
        reachable[step + 1] = arrivals @ reachable[step] > 0
    return reachable
