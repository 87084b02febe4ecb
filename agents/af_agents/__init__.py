"""The agent interface and the baselines. Only the baselines need the `agents` extra."""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use, since most agents need few of them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
