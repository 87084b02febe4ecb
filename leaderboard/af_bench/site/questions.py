"""What each suite and each world asks of a method."""

from af_datasets.tasks.task import Task

OF_SUITES = {
    "core-state": "How many labels does a method need, from states? Chance, grounding and stitching.",
    "core-pixels": "How many labels does a method need, from video? Manipulation, distractors and decoys.",
    "challenge": "Four things that missing actions make hard, each in an easy and a hard task.",
    "grid": "Can pieces of logged walks be joined, and is a logged step a choice? Two exact gridworlds.",
    "controls": "What happens when an assumption breaks? Seven pairs of tasks, each with a known limit.",
    "mujoco-state": "Does it work where states never repeat? Three mazes and five robots.",
    "mujoco-pixels": "Does it work from frames? Three mazes and two robots.",
}

_OF_WORLDS = {
    "chance": "Was that step chosen, or luck?",
    "grounding": "What does an action do here?",
    "decoys decoy-maze": "Which of the moving things am I?",
    "patchwork": "Can it beat everybody it watched?",
    "grid-stitch": "Can pieces of walks be joined into a way that nobody took?",
    "grid-slip": "Is a logged step a choice, or did it slip?",
    "point-maze point-maze-thin": "Is a nearby state reachable, or behind a wall?",
    "momentum-maze": "Can it plan where one frame does not show the velocity?",
    "hopper half-cheetah walker2d reacher pusher": "Does it work where few logged states are reachable?",
    "tabletop": "Can it learn to pick and place by watching?",
    "theorem-choice theorem-chance": "Is the end chosen, or tossed for?",
    "fork-choice fork-chance": "Is the fork a choice, or is the safe exit better?",
    "remote-tv noisy-tv": "Does a button set the channel, or does it change by itself?",
    "distinct-actions aliased-actions": "What if two actions do the same?",
    "visible-actuator hidden-actuator": "What if two actions look alike now, and only one pays later?",
    "shared-leap privileged-leap": "What if the demonstrators can leap a moat, and the agent cannot?",
    "swirl swirl-islands": "Do the actions' names carry from the labelled corner to everywhere else?",
}

_OF_TASKS = {
    "af/tabletop/core-play-v0": "Can it put together a task that nobody performed?",
    "af/tabletop-pixels/core-distracted-v0": "What do distractors cost, on the same trajectories?",
    "af/half-cheetah-pixels/core-v0": "Can it control a robot that was filmed against a moving background?",
}


def question_of(task: Task) -> str:
    world = task.name.removesuffix("-pixels")
    return _OF_TASKS.get(task.id) or next(
        text for names, text in _OF_WORLDS.items() if world in names.split()
    )
