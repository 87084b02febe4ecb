"""Checkpoints without pickle: arrays in a safetensors file, and their structure as JSON in its header."""

import dataclasses
import hashlib
import importlib
import json
import os
import pkgutil
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

import af_agents
from af_agents.errors import AgentError
from af_agents.storable import STORABLE
from af_datasets.types import Array

FORMAT_VERSION = 1


def write_checkpoint(path: Path, agent: str, settings: dict[str, Any], state: object) -> None:
    arrays: dict[str, Array] = {}
    contents = json.dumps({"agent": agent, "settings": settings, "state": _flatten(state, arrays)})
    header = {
        "format_version": str(FORMAT_VERSION),
        "contents": contents,
        "sha256": _digest(contents, arrays),
    }
    write_whole(path, save(arrays, header))


def write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_checkpoint(path: Path) -> tuple[str, dict[str, Any], Any]:
    """The agent's name, its settings and its fitted state."""
    for module in pkgutil.walk_packages(af_agents.__path__, "af_agents."):
        importlib.import_module(module.name)  # fills STORABLE
    try:
        with safe_open(path, framework="numpy") as file:
            header = file.metadata() or {}
            arrays = {key: file.get_tensor(key) for key in list(file.keys())}
        if header["format_version"] != str(FORMAT_VERSION):
            raise AgentError(
                f"{path} has format version {header['format_version']}, and this release reads "
                f"version {FORMAT_VERSION}. Upgrade af-envs."
            )
        if header["sha256"] != _digest(header["contents"], arrays):
            raise AgentError(f"{path} is damaged: its contents do not match their hash. Save it again.")
        contents = json.loads(header["contents"])
        return contents["agent"], contents["settings"], _restore(contents["state"], arrays)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise AgentError(f"{path} is not a checkpoint that an af-envs agent saved: {error!r}") from error


def _digest(contents: str, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(contents.encode())
    for key in sorted(arrays):
        digest.update(arrays[key].tobytes())
    return digest.hexdigest()


def _flatten(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        key = str(len(arrays))
        arrays[key] = np.array(value, order="C")
        return {"array": key}
    if isinstance(value, list):
        return [_flatten(item, arrays) for item in value]
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: _flatten(getattr(value, field.name), arrays) for field in dataclasses.fields(value)
        }
        return {"class": type(value).__name__, "fields": fields}
    return value


def _restore(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, list):
        return [_restore(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    return STORABLE[value["class"]](
        **{name: _restore(item, arrays) for name, item in value["fields"].items()}
    )
