"""Python runs this as it starts, in the children of a process that called `kerna.numba.install`.

It waits for an import of Numba, so that other programs pay nothing.
"""

import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))


class _Trigger:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "numba":
            return None
        # A new list, since the import that called this is going through the old one.
        sys.meta_path = [each for each in sys.meta_path if each is not self]
        if importlib.util.find_spec("kerna") is None:
            print(f"kerna: {sys.executable} has no Kerna, so Numba stays its own.", file=sys.stderr)
            return None
        importlib.import_module("kerna.numba").install()
        return sys.meta_path[0].find_spec(name, path, target)


def _run_the_one_that_this_hides() -> None:
    others = [each for each in sys.path if os.path.abspath(each) != _FOLDER]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


sys.meta_path.insert(0, _Trigger())
_run_the_one_that_this_hides()
