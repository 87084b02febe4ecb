"""Control tasks, each beside its sibling."""

from dataclasses import replace

from af_datasets.tasks.entries.derived import clones, mixes
from af_datasets.tasks.task import Task

_FORK_CHOICE = Task(
    name="fork-choice",
    env_id="AF/ForkChoice-v0",
    demonstrators=tuple(f"habit-{number}" for number in range(6)),
    steps=12_000,
    seed=21,
    label_budget=64,
    tolerance=0.5,
    violation_radius=0.5,
    random_return=0.399417,
    best_return=1.0,
    evaluation_episodes=400,
    portable=True,
)
_SWIRL = replace(
    _FORK_CHOICE,
    steps=30_000,
    label_budget=200,
    tolerance=0.4,
    highest_return=1.0,
    evaluation_episodes=200,
    portable=False,
)
_CORRIDOR = replace(_FORK_CHOICE, steps=6_000)
_THEOREM = replace(_FORK_CHOICE, steps=600, label_budget=16)


def _control(like: Task, name: str, env: str, seed: int, references: tuple[float, float]) -> Task:
    return replace(
        like,
        name=name,
        env_id=f"AF/{env}-v0",
        seed=seed,
        random_return=references[0],
        best_return=references[1],
    )


_DIVERSE = (
    _control(_THEOREM, "theorem-choice", "TheoremChoice", 22, (0.5, 1.0)),
    _control(_THEOREM, "theorem-chance", "TheoremChance", 23, (0.5, 0.5)),
    _FORK_CHOICE,
    _control(_FORK_CHOICE, "fork-chance", "ForkChance", 24, (0.399417, 0.75)),
    _control(_CORRIDOR, "remote-tv", "RemoteTV", 25, (0.613864, 1.0)),
    _control(_CORRIDOR, "noisy-tv", "NoisyTV", 26, (0.613864, 0.75)),
    _control(_CORRIDOR, "distinct-actions", "DistinctActions", 27, (0.871873, 0.97)),
    _control(_CORRIDOR, "aliased-actions", "AliasedActions", 28, (0.589664, 0.93)),
    _control(_CORRIDOR, "visible-actuator", "VisibleActuator", 29, (0.557716, 1.0)),
    replace(_control(_CORRIDOR, "hidden-actuator", "HiddenActuator", 30, (0.557716, 1.0)), limit=0.75),
    # One seed, so that these two hold the very same logs.
    _control(_CORRIDOR, "shared-leap", "SharedLeap", 31, (0.344521, 1.0)),
    replace(
        _control(_CORRIDOR, "privileged-leap", "PrivilegedLeap", 31, (0.368318, 0.75)),
        collection_options={"privileged": True},
    ),
    _control(_SWIRL, "swirl", "Swirl", 32, (-1.147535, 0.822965)),
    _control(_SWIRL, "swirl-islands", "SwirlIslands", 33, (-1.201925, 0.794221)),
)

TASKS = [task for diverse in _DIVERSE for task in (*mixes(diverse, single="rambler"), clones(diverse))]
