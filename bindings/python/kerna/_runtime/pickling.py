"""How objects reach the code that pickles them.

That code is `kerna._pickle`, which must know every kind of object, and so none can import it. It
sets these two functions instead, when `kerna` imports it.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

Fields: TypeAlias = dict[str, Any]
Reduced: TypeAlias = tuple[Callable[..., Any], tuple[int, str, Fields]]


class _Reduce(Protocol):
    def __call__(self, value: object, protocol: int = ...) -> Reduced: ...


reduce: _Reduce
"""What `__reduce__` returns."""
tokenize: Callable[[object], object]
"""What `__dask_tokenize__` returns."""
