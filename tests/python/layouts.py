"""Device arrays in any layout, for property tests."""

import numpy as np
from hypothesis import strategies as st


def layouts(ndim):
    """An order of the axes in memory, a step along each, and where the first starts."""
    dense = st.just((1,) * ndim)
    steps = dense | dense | st.tuples(*[st.sampled_from([1, 1, 2, -1])] * ndim)
    return st.tuples(st.just(range(ndim)) | st.permutations(range(ndim)), steps, st.integers(0, 1))


def laid_out(ctx, host, layout):
    """A device array with these values, in that layout."""
    order, steps, start = layout
    shape = [host.shape[axis] * abs(steps[axis]) for axis in order]
    whole = ctx.zeros(start + int(np.prod(shape)), host.dtype)[start:].reshape(shape)
    view = whole.transpose([list(order).index(axis) for axis in range(host.ndim)])
    view = view[(*(slice(None, None, step) for step in steps), ...)]
    view.copy_from(host)
    return view
