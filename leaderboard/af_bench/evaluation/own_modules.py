"""Tells the modules that a user wrote from the libraries that they installed."""

import sys
import sysconfig
from types import ModuleType

OUR_PACKAGES = ("af_envs", "af_datasets", "af_agents", "af_bench")
_STANDARD_LIBRARY = sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib")


def package_of(module_name: str) -> str:
    return module_name.partition(".")[0]


def is_own(module_name: str, file: str | None, agent_package: str) -> bool:
    """The agent's package counts as the user's, even where it is installed."""
    package = package_of(module_name)
    if package in OUR_PACKAGES:
        return False
    if package == agent_package:
        return True
    if file is None:
        return module_name == "__main__"  # a notebook
    return not (file.startswith(_STANDARD_LIBRARY) or "site-packages" in file or "dist-packages" in file)


def namespace_of(module: ModuleType) -> dict[str, object]:
    """Unlike `vars`, it never makes a lazy module load."""
    return object.__getattribute__(module, "__dict__")


def loaded_modules(agent_package: str) -> tuple[list[ModuleType], list[ModuleType]]:
    """Those of the user, and all others."""
    own, others = list[ModuleType](), list[ModuleType]()
    for name, module in list(sys.modules.items()):
        if issubclass(type(module), ModuleType):
            # By its own name, since multiprocessing lists __main__ a second time.
            own_name, file = (
                str(namespace_of(module).get("__name__", name)),
                namespace_of(module).get("__file__"),
            )
            is_users = is_own(own_name, file if isinstance(file, str) else None, agent_package)
            (own if is_users else others).append(module)
    return own, others
