"""The variables of a map, reduce or scan, as the compiler and the runtime both know them."""

from __future__ import annotations

from typing import NamedTuple

from kerna import capi
from kerna._support import dtypes
from kerna._support.dtypes import DType


class Operand(NamedTuple):
    """A `kerna_operand`, with NumPy's types."""

    name: str
    dtype: DType
    role: int = capi.KERNA_ROLE_IN
    type: str | None = None
    combine: str | None = None
    neutral: str | None = None
    finish: str | None = None
    total_dtype: DType | None = None
    total_type: str | None = None

    def as_struct(self) -> capi.kerna_operand:
        codes = {"dtype": dtypes.resolve(self.dtype)[1], "total_dtype": 0}
        if self.total_dtype is not None:
            codes["total_dtype"] = dtypes.resolve(self.total_dtype)[1]
        return capi.kerna_operand(**self._asdict() | codes)
