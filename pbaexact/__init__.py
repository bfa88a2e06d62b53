"""Bisection when answers can be wrong.

`bisect` searches the reals, `bisect_integers` whole numbers, `bisect_graph` a history with merges,
and `find_root` a noisy real-valued function. `Search` is the algorithm itself, a step at a time.
"""

import lazy_loader

__version__ = "0.3.0"

# The public names are listed in __init__.pyi. Each loads its module when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
