"""Action-free Minari datasets: load, generate, record, import, edit, publish and verify them."""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use, so the data types bring no simulator.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
