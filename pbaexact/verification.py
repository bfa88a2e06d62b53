"""In a checkout, `pbaexact.verification` is the folder `verification` beside this package.

A wheel holds that folder in place of this file.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verification import *  # noqa: F403
else:
    _spec = PathFinder.find_spec(__name__, [str(Path(__file__).parents[1])])
    sys.modules[__name__] = module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules[__name__])
