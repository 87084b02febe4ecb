"""New datasets from stored ones. Minari's own tools turn frames into JPEG and drop reference scores."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import gymnasium as gym
import minari
import numpy as np

from af_datasets.errors import DatasetError
from af_datasets.loading.obtaining import Stored
from af_datasets.recording.calibration import observed_scales
from af_datasets.storage.episodes import Pair
from af_datasets.storage.minari_files import Header, write_episodes
from af_datasets.storage.writing import build, own_store
from af_datasets.types import Array


def subset(
    source_id: str,
    dataset_id: str,
    *,
    demonstrators: Iterable[str | int] | None = None,
    episodes: Iterable[int] | None = None,
    force: bool = False,
) -> minari.MinariDataset:
    """Keep the episodes that are by one of the demonstrators (names or ids) and among the numbers given."""
    source = Stored.obtain(source_id)
    names, count = source.manifest.demonstrators, source.manifest.episodes
    chosen_ids = range(len(names)) if demonstrators is None else {_id_of(who, names) for who in demonstrators}
    numbers = set()
    for number in range(count) if episodes is None else episodes:
        if number not in range(count):
            raise DatasetError(f"{source_id} has episodes 0 to {count - 1}, and no episode {number!r}.")
        numbers.add(number)
    kept = [
        (names[pair[0].demonstrator_id], pair)
        for number, pair in enumerate(source.pairs())
        if number in numbers and pair[0].demonstrator_id in chosen_ids
    ]
    if not kept:
        raise DatasetError(
            f"No episode of {source_id} is both by those demonstrators and among those numbers."
        )
    return _store(replace(source.header(), dataset_id=dataset_id), kept, names, force)


def merge(source_ids: Sequence[str], dataset_id: str, *, force: bool = False) -> minari.MinariDataset:
    """All episodes of the sources, in order. Demonstrators of one name become one.

    Instances of one task keep their demonstrators apart. Where their worlds differ, the merged dataset has
    no environment, and serves for pretraining.
    """
    if isinstance(source_ids, str) or not source_ids:
        raise DatasetError("Pass the ids of the datasets to merge as a list.")
    sources = [Stored.obtain(source_id) for source_id in source_ids]
    headers = _headers(sources)
    episodes = [
        [(h.demonstrators[pair[0].demonstrator_id], pair) for pair in s.pairs()]
        for s, h in zip(sources, headers, strict=True)
    ]
    traits = [_traits(header, own[0][1]) for header, own in zip(headers, episodes, strict=True)]
    for source_id, own in zip(source_ids, traits, strict=True):
        for trait, value in own.items():
            if value != traits[0][trait]:
                raise DatasetError(
                    f"{source_ids[0]} and {source_id} differ in {trait}: {traits[0][trait]} and {value}."
                )
    names = list(dict.fromkeys(name for header in headers for name in header.demonstrators))
    header = replace(headers[0], dataset_id=dataset_id, notes=[note for own in headers for note in own.notes])
    joined = [named for own in episodes for named in own]
    return _store(*_judged_as_one(header, headers, joined), names, force)


def export_with_actions(source_id: str, dataset_id: str, *, force: bool = False) -> minari.MinariDataset:
    """An ordinary Minari dataset with the true actions, for libraries that need them."""
    source = Stored.obtain(source_id)
    truth = source.ground_truth()
    if not truth.known.all():
        raise DatasetError(f"The actions of {(~truth.known).sum():,} steps of {source_id} are unknown.")
    env, header = source.make_collection_env(), replace(source.header(), dataset_id=dataset_id)
    if env:
        env.close()
        header = replace(header, env_spec=env.spec)
    with own_store(dataset_id, force) as store:
        with_actions = ((episode, withheld.actions) for episode, withheld in source.pairs())
        write_episodes(
            store.draft, header, with_actions, env.action_space if env else _space_around(truth.actions)
        )
        store.publish_plain()
    return minari.MinariDataset(store.folder / "data")


def _id_of(who: str | int, names: list[str]) -> int:
    if who in names:
        return names.index(who)
    if str(who).isdecimal() and int(who) < len(names):
        return int(who)
    raise DatasetError(
        f"There is no demonstrator {who!r}. Name one of these, or give its id: {', '.join(names)}."
    )


def _headers(sources: list[Stored]) -> list[Header]:
    headers, tasks = [source.header() for source in sources], [own for s in sources if (own := s.task)]
    of_one_task = len(tasks) == len(sources) and len({task.entry.id for task in tasks}) == 1
    if not of_one_task or len({task.instance for task in tasks}) == 1:
        return headers
    headers = [
        replace(header, demonstrators=[f"instance{task.instance}/{name}" for name in header.demonstrators])
        for header, task in zip(headers, tasks, strict=True)
    ]
    if all(task.env_options == tasks[0].env_options for task in tasks):
        return headers
    worldless: dict[str, Any] = dict.fromkeys(
        ("env_spec", "evaluation_spec", "reference_returns", "based_on")
    )
    spaces = [header.observation_space for header in headers]
    shared: dict[str, Any] = (
        {"observation_space": _hull(spaces)} if len({space.shape for space in spaces}) == 1 else {}
    )
    return [replace(header, **worldless, **shared) for header in headers]


def _hull(boxes: list[Any]) -> gym.spaces.Box:
    """A world's bounds may follow from its layout."""
    low, high = np.min([box.low for box in boxes], axis=0), np.max([box.high for box in boxes], axis=0)
    return gym.spaces.Box(low, high, dtype=boxes[0].dtype)


def _traits(header: Header, pair: Pair) -> dict[str, object]:
    """What datasets must share to be merged."""
    spec, withheld = header.evaluation_spec or header.env_spec, pair[1]
    return {
        "environments": spec and (spec.id, spec.kwargs, spec.max_episode_steps),
        "observations": header.observation_space,
        "frame stacks": header.frame_stack,
        "having rewards": header.has_rewards,
        "actions": (withheld.actions.shape[1:], withheld.actions.dtype.name),
        "being a catalog task's": header.based_on is not None,
    }


def _judged_as_one(
    header: Header, sources: list[Header], episodes: list[tuple[str, Pair]]
) -> tuple[Header, list[tuple[str, Pair]]]:
    """A score of 100 is the best demonstrator's of any source. Simulator states stay if all have them."""
    references = [source.reference_returns for source in sources if source.reference_returns]
    header = replace(header, reference_returns=max(references, key=lambda pair: pair[1], default=None))
    if len({withheld.states.shape[1] for _, (_, withheld) in episodes}) == 1:
        return header, episodes
    scales = observed_scales([episode for _, (episode, _) in episodes], header.observation_space)
    return replace(header, scales=scales), [
        (name, (episode, replace(withheld, states=withheld.states[:, :0])))
        for name, (episode, withheld) in episodes
    ]


def _store(
    header: Header, episodes: list[tuple[str, Pair]], names: list[str], force: bool
) -> minari.MinariDataset:
    present = {name for name, _ in episodes}
    ids = {name: number for number, name in enumerate(name for name in names if name in present)}
    pairs = [
        (replace(episode, demonstrator_id=ids[name]), withheld) for name, (episode, withheld) in episodes
    ]
    steps = sum(len(episode) for episode, _ in pairs)
    with own_store(header.dataset_id, force) as store:
        store.publish(*build(store, replace(header, demonstrators=list(ids)), pairs, steps, "Writing"))
    return minari.MinariDataset(store.folder / "data")


def _space_around(actions: Array) -> gym.Space[Any]:
    if actions.ndim == 1 and actions.dtype.kind in "iu":
        return gym.spaces.Discrete(int(actions.max()) - int(actions.min()) + 1, start=int(actions.min()))
    return gym.spaces.Box(
        np.asarray(actions.min(axis=0)), np.asarray(actions.max(axis=0)), dtype=actions.dtype.type
    )
