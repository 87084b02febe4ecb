"""The harness: fits an agent on a dataset and measures it in the simulator."""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use, to keep `afbench --help` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
