"""Einstein's summation, as a series of matrix products."""

from __future__ import annotations

import collections
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kerna import capi
from kerna._runtime.array import Array
from kerna.numpy._dispatch import device_form
from kerna.numpy._operands import HostOnly, finish
from kerna.numpy._products import contract, factors
from kerna.numpy._views import writable_diagonal

__all__ = ["einsum"]

_TERM = r"[A-Za-z]*(?:\.\.\.)?[A-Za-z]*"
_SUBSCRIPTS = re.compile(rf"({_TERM}(?:,{_TERM})*)(?:->({_TERM}))?")
# Stand for the axes of "...", from the last backwards.
_UNNAMED = "0123456789+-*/%^"


class _Term(NamedTuple):
    array: Array
    labels: str

    def arranged(self, labels: str) -> Array:
        return self.array.transpose([self.labels.index(label) for label in labels])

    def keeping(self, wanted: set[str]) -> _Term:
        """With each label once, and summed over those that are not wanted."""
        array, labels = self
        for label in dict.fromkeys(self.labels):
            while labels.count(label) > 1:
                first = labels.index(label)
                array = writable_diagonal(array, 0, first, labels.index(label, first + 1))
                labels = labels.replace(label, "", 2) + label
        if axes := tuple(at for at, label in enumerate(labels) if label not in wanted):
            array = array.any(axes) if array.dtype == np.bool_ else array.sum(axes, array.dtype)
        return _Term(array, "".join(label for label in labels if label in wanted))


def _parse(subscripts: str, arrays: Sequence[Array]) -> tuple[list[_Term], str]:
    def refuse(why: str) -> Exception:
        shapes = ", ".join(str(each.shape) for each in arrays)
        return capi.KernaValueError(f"einsum({subscripts!r}) of the shapes {shapes}: {why}.")

    match = _SUBSCRIPTS.fullmatch(subscripts.replace(" ", ""))
    if not match or len(given := match[1].split(",")) != len(arrays):
        raise refuse("it needs a term of letters for each array")
    terms, unnamed = [], 0
    extents: dict[str, int] = {}
    for text, array in zip(given, arrays, strict=True):
        count = max(array.ndim - len(text) + 3, 0) if "..." in text else 0
        labels, unnamed = text.replace("...", _UNNAMED[:count][::-1]), max(unnamed, count)
        if len(labels) != array.ndim:
            raise refuse(f"{text!r} does not name each axis")
        own: dict[str, int] = {}
        for label, extent in zip(labels, array.shape, strict=True):
            known = extents.get(label, 1)
            if own.setdefault(label, extent) != extent or len({1, known, extent}) > 2:
                raise refuse("two axes of one name differ in extent")
            extents[label] = known if extent == 1 else extent
        terms.append(_Term(array, labels))
    counts = collections.Counter(filter(str.isalpha, match[1]))
    output = match[2]
    if output is None:
        output = "..." + "".join(sorted(label for label, count in counts.items() if count == 1))
    if unnamed and "..." not in output:
        raise refuse("the result needs '...' too")
    output = output.replace("...", _UNNAMED[:unnamed][::-1])
    if len(set(output)) != len(output) or not set(output) <= set(extents):
        raise refuse("the result must name axes of the arrays, once each")
    shapes = [tuple(extents[label] for label in term.labels) for term in terms]
    return [
        term if shape == term.array.shape else _Term(term.array.broadcast_to(shape), term.labels)
        for term, shape in zip(terms, shapes, strict=True)
    ], output


def _product(a: _Term, b: _Term, wanted: set[str]) -> _Term:
    a, b = a.keeping(wanted | set(b.labels)), b.keeping(wanted | set(a.labels))
    shared = [label for label in a.labels if label in b.labels]
    batch = "".join(label for label in shared if label in wanted)
    summed = "".join(label for label in shared if label not in wanted)
    rows, columns = ("".join(each for each in term.labels if each not in shared) for term in (a, b))
    left, right = a.arranged(batch + rows + summed), b.arranged(batch + summed + columns)
    axes = range(left.ndim - len(summed), left.ndim), range(len(batch), len(batch + summed))
    return _Term(contract(left, right, *axes, len(batch)), batch + rows + columns)


@device_form(np.einsum)
def einsum(*operands: Any, out: Any = None, dtype: Any = None, optimize: Any = False) -> Array:
    """The arrays are multiplied in pairs, in the order that NumPy's `einsum_path` finds."""
    if not operands or not isinstance(subscripts := operands[0], str):
        raise HostOnly("with lists of labels")
    arrays = factors(operands[1:], dtype)
    terms, output = _parse(subscripts, arrays)
    path: list[Any] = [range(len(terms))]
    if len(terms) > 2:
        models = [np.broadcast_to(0, each.shape) for each in arrays]
        path = np.einsum_path(subscripts, *models, optimize=optimize or "greedy")[0][1:]
    for step in path:
        taken = [terms.pop(at) for at in sorted(step, reverse=True)]
        result = taken.pop()
        while taken:
            other = taken.pop()
            result = _product(result, other, set(output).union(*(t.labels for t in terms + taken)))
        terms.append(result)
    final = terms[0].keeping(set(output)).arranged(output)
    # With one array and no sum this is a view, which is no scalar even if it has no dimensions.
    return (
        final if out is None and final.ndim else finish(final if final.ndim else final.copy(), out)
    )
