"""Checkpoints without pickle: arrays in a safetensors file, and their structure as JSON in its header.

Loading builds only classes that are already marked `storable`, and imports nothing that a file names.
"""

import dataclasses
import hashlib
import json
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from af_agents.errors import AgentError
from af_datasets.types import Array, atomic_write

FORMAT_VERSION = 2

T = TypeVar("T")

# These names and the classes' fields are part of the format. To change one, extend upgrades.py.
_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}


def storable(dataclass: type[T]) -> type[T]:
    """Marks a dataclass that a checkpoint may hold.

    Its fields may be numbers, text, None, arrays, tensors (so also a module's `state_dict()`), other
    storable dataclasses, and lists, tuples and dicts of those.
    """
    name, module = dataclass.__qualname__, dataclass.__module__
    if not dataclasses.is_dataclass(dataclass):
        raise AgentError(f"{name} is no dataclass: put @dataclass below @storable.")
    if not all(field.init for field in dataclasses.fields(dataclass)):
        raise AgentError(f"{name} could not be loaded with a field of init=False: use a cached_property.")
    # With its module in the key, somebody's class cannot take the place of one of ours.
    key = name if module.startswith("af_agents.") else f"{module}:{name}"
    if key in _CLASSES and _CLASSES[key].__module__ != module:
        raise AgentError(f"{_CLASSES[key].__module__} already has a storable {name}: rename {module}'s.")
    _CLASSES[key], _NAMES[dataclass] = dataclass, key
    return dataclass


def is_storable(kind: object) -> bool:
    return kind in _NAMES


def write_checkpoint(path: Path, agent: str, settings: dict[str, Any], state: object) -> None:
    from safetensors.numpy import save

    arrays: dict[str, Array] = {}
    contents = json.dumps({"agent": agent, "settings": settings, "state": _flatten(state, arrays)})
    header = {
        "format_version": str(FORMAT_VERSION),
        "contents": contents,
        "sha256": _digest(contents, arrays),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(save(arrays, header))


class Checkpoint:
    """A file that has been read. Its state is built apart, once the agent's classes are there."""

    def __init__(self, path: Path) -> None:
        from safetensors import safe_open

        self._path = path
        with self.reading():
            with safe_open(path, framework="numpy") as file:
                header = file.metadata() or {}
                self._arrays = {key: file.get_tensor(key) for key in list(file.keys())}
            if header["format_version"] not in map(str, range(1, FORMAT_VERSION + 1)):
                raise AgentError(
                    f"{path} has format version {header['format_version']}, and this release reads "
                    f"versions up to {FORMAT_VERSION}. Upgrade af-envs."
                )
            if header["sha256"] != _digest(header["contents"], self._arrays):
                raise AgentError(f"{path} is damaged: its contents do not match their hash. Save it again.")
            contents = json.loads(header["contents"])
            self.agent, self.settings = str(contents["agent"]), dict(contents["settings"])
            self.format_version, self.tree = int(header["format_version"]), contents["state"]

    def state(self) -> Any:
        with self.reading():
            return _restore(self.tree, self._arrays)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns what a malformed file raises into an error that names it."""
        from safetensors import SafetensorError

        malformed = AttributeError, KeyError, RecursionError, TypeError, ValueError
        try:
            yield
        except (OSError, SafetensorError, *malformed) as error:
            raise AgentError(
                f"{self._path} is not a checkpoint that an af-envs agent saved: {error!r}"
            ) from error


def _digest(contents: str, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(contents.encode())
    for key in sorted(arrays):
        digest.update(arrays[key].tobytes())
    return digest.hexdigest()


def _flatten(value: Any, arrays: dict[str, Array]) -> Any:
    """Refuses whatever would not come back as it is."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        key = str(len(arrays))
        arrays[key] = np.array(value, order="C")
        return {"array": key}
    if type(value) is list:
        return [_flatten(item, arrays) for item in value]
    if type(value) is tuple:
        return {"tuple": _flatten(list(value), arrays)}
    if type(value) in (dict, OrderedDict):
        return {"dict": _flatten([list(pair) for pair in value.items()], arrays)}
    if type(value) in _NAMES:
        fields = {
            field.name: _flatten(getattr(value, field.name), arrays) for field in dataclasses.fields(value)
        }
        return {"class": _NAMES[type(value)], "fields": fields}
    import torch

    if isinstance(value, torch.Tensor):
        # NumPy has no bfloat16, and a float32 holds one exactly.
        widened = value.dtype == torch.bfloat16
        numbers = (value.float() if widened else value).numpy(force=True)
        return {"tensor": _flatten(numbers, arrays), "bfloat16": widened}
    raise AgentError(
        f"A checkpoint cannot hold this {type(value).__name__}. Keep a torch module as its state_dict(), "
        "and the rest as numbers, text, numeric arrays and dataclasses marked @af_agents.storable."
    )


def _restore(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, list):
        return [_restore(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "tuple" in value:
        return tuple(_restore(value["tuple"], arrays))
    if "dict" in value:
        return dict(_restore(value["dict"], arrays))
    if "tensor" in value:
        import torch

        tensor = torch.tensor(_restore(value["tensor"], arrays), device="cpu")
        return tensor.bfloat16() if value["bfloat16"] else tensor
    return _class_of(value["class"])(
        **{name: _restore(item, arrays) for name, item in value["fields"].items()}
    )


def _class_of(key: str) -> type:
    if key in _CLASSES:
        return _CLASSES[key]
    # A user's class may have changed modules, as from a script's __main__ to its file's name.
    name = key.rpartition(":")[2]
    namesakes = [found for known, found in _CLASSES.items() if known.endswith(f":{name}")]
    if len(namesakes) != 1:
        raise AgentError(
            f"The checkpoint holds a {key}, and this program has {len(namesakes)} storable classes of that "
            "name. Import the module that defines it, or upgrade af-envs if the class is built in."
        )
    return namesakes[0]
