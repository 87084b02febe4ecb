"""Which steps of a dataset are labelled. A larger set of labels contains every smaller one."""

import numpy as np

from af_bench.errors import BenchError
from af_bench.evaluation.testbed import SimulatedTestbed, Testbed
from af_datasets.tasks.criteria import LARGEST_LABELLED_SHARE, LabelsIn
from af_datasets.types import ActionFreeData, Array, read_only

_SHORTEST_START = 1000  # steps


def drawn_labels(
    testbed: Testbed, count: int | None, labels_in: LabelsIn | None, seed: int, uses_actions: bool
) -> tuple[Array, Array]:
    """The transitions and their actions. They depend on the dataset and the seed, and never on the agent."""
    if not testbed.stored.has_ground_truth:
        return np.zeros(0, dtype=int), np.zeros((0, *(testbed.env.action_space.shape or ())))
    data, permitted = testbed.data, testbed.could_be_own_action & testbed.data.has_next
    if isinstance(testbed, SimulatedTestbed) and not uses_actions:
        permitted = permitted & testbed.simulator.may_label(testbed.truth.states[data.rows])
    if count is None:
        count = None if uses_actions else testbed.criteria.label_budget
    elif count > permitted.sum():
        raise BenchError(
            f"{testbed.dataset_id} has {permitted.sum()} transitions to label, fewer than {count}."
        )
    rng, start = np.random.default_rng([testbed.criteria.seed, seed]), _shared_start(testbed)
    if (labels_in or testbed.criteria.labels_in) == "episodes":
        order = _by_episodes(data, start, rng)
    elif _is_cut_short(testbed):
        order = _outward_from(start, len(data), rng)
    else:
        order = np.concatenate([rng.permutation(start), start + rng.permutation(len(data) - start)])
    revealed = np.sort(order[permitted[order]][:count])
    return read_only(revealed), read_only(testbed.truth.actions[revealed])


def _full_size(testbed: Testbed) -> int:
    """For a catalog task at any size, that of the catalog's dataset."""
    task = testbed.stored.task
    return task.entry.steps if task and task.id == testbed.dataset_id else len(testbed.data)


def _is_cut_short(testbed: Testbed) -> bool:
    return len(testbed.data) < _full_size(testbed)


def _shared_start(testbed: Testbed) -> int:
    """How many steps the labels are drawn from first.

    A smaller dataset is the start of a larger one, so sizes that share these steps get the same labels. The
    catalog's labels are spread over all of its steps. Smaller sizes therefore need a start of their own: a
    short one, but with an episode of every demonstrator.
    """
    if not _is_cut_short(testbed):
        return _full_size(testbed)
    data = testbed.data
    firsts = np.unique(data.demonstrator_ids[data.episode_bounds[:-1]], return_index=True)[1]
    return max(int(data.episode_bounds[firsts.max() + 1]), _SHORTEST_START)


def _outward_from(start: int, steps: int, rng: np.random.Generator) -> Array:
    """A tenth of the start, then a tenth of what follows, step by step, and then the rest."""
    run = round(1 / LARGEST_LABELLED_SHARE)
    draws = rng.random((-(-steps // run), run))
    is_first_of_run = draws == draws.min(axis=1, keepdims=True)
    draws, is_first_of_run = draws.ravel()[:steps], is_first_of_run.ravel()[:steps]
    return np.lexsort((draws, np.maximum(np.arange(steps), start - 1) * is_first_of_run, ~is_first_of_run))


def _by_episodes(data: ActionFreeData, start: int, rng: np.random.Generator) -> Array:
    """The demonstrators take turns to give one episode each. Those that end within the start come first."""
    for_episodes, for_turns = rng.spawn(2)
    ends, owners = data.episode_bounds[1:], data.demonstrator_ids[data.episode_bounds[:-1]]
    # An episode that ends with the start may go on in a larger dataset, so it comes after the others.
    preferred = np.lexsort((for_episodes.random(len(ends)), np.maximum(ends, start - 1), owners))
    rounds = np.empty(len(ends), dtype=int)
    rounds[preferred] = np.arange(len(ends)) - np.searchsorted(owners[preferred], owners[preferred])
    turns = for_turns.random(owners.max() + 1)[owners]
    return np.lexsort((turns[data.episode_ids], rounds[data.episode_ids]))
