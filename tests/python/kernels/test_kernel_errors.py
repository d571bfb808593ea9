"""What cannot be compiled is refused with the file, the line and the reason."""

import kerna
import numpy as np
import pytest
from kerna import cuda
from kernel_support import function_from, poisoned

NAMES = """
TABLE = np.arange(4)

def endless(n):
    return endless(n - 1)

def either(a):
    if a[0] > 0:
        return 1
    return a
"""

# The line marked with # is the one at fault.
REFUSED = {
    "x = [1, 2] #": "cannot use lists",
    "x = {1: 2} #": "cannot use dicts",
    "x = sum(v for v in a) #": "cannot use generators",
    "try: #\n    pass\nfinally:\n    pass": "cannot use try",
    "import os #": "cannot use import",
    "a[0] = missing #": "'missing' is not defined",
    "a[0] = x #\nx = 1": "'x' is read before it is set",
    "for i in range(n):\n    x = x + 1 #": "'x' is read before it is set",
    "a[n / 2] = 1 #": "an index must be an integer, but is a float64",
    "a[0, 1] = 1 #": "2 indices for a 1-dimensional",
    "a[0] = a + 1 #": "no whole-array arithmetic",
    "a[0] = a #": "does not fit in a 0-dimensional",
    "a[0] = 1j #": "complex128 cannot become a float32",
    "a[0] = 1j < n #": "less is not defined for complex128",
    "a[0] = a[0] << 1 #": "left_shift is not defined for float32",
    "a[0] = 2**64 #": "does not fit in 64",
    "a[0] = 'text' #": "must be a number, but is a str",
    "a[0] = a.ptp() #": "has no attribute 'ptp'",
    "a[0] = a.sum(0) #": "cannot be called so",
    "a[0] = a.imag[0] #": "no real and imaginary parts",
    "a[0] = math.nope(1) #": "module 'math' has no attribute 'nope'",
    "cuda.cg.this_grid().sync() #": "end the kernel and launch another",
    "a[0] = math.sin(1, 2) #": "math.sin takes 1",
    "a[0] = math.sqrt(1j) #": "cmath",
    "x = np.zeros(3) #": "cannot allocate",
    "a[0] = np.random.rand() #": "cannot be called in a kernel",
    "a[0] = np.dot(a, a) #": "numpy.dot cannot be called",
    "x = open('file') #": "open cannot be called",
    "a[0] = len(n) #": "an int64 has no length",
    "a[0] = len() #": "len cannot be called so",
    "for i in range(a): #\n    pass": "range must be a number",
    "for i in range(0, n, 0): #\n    pass": "cannot be zero",
    "x, y = 1, 2, 3 #": "3 values cannot be unpacked into 2",
    "x = (1, 2)[2] #": "out of range for a tuple of 2",
    "x = (1, 2)\nx[0] = 1 #": "a tuple of 2 cannot be changed",
    "x = a\nif n:\n    x = 1\na[0] = x #": "'x' may be",
    "x = cuda.local.array(2, a.dtype) if n else a #": "no common type",
    "if a: #\n    pass": "neither true nor false",
    "return n #": "cannot return a value",
    "TABLE[0] = 1 #": "cannot be written",
    "global TABLE #\nTABLE = 1": "cannot change the global 'TABLE'",
    "x = cuda.shared.array(n, np.float32) #": "must be known when the kernel is compiled",
    "x = cuda.shared.array(4, 'nonsense') #": "a type such as float32",
    "x = cuda.grid(4) #": "one, two or three dimensions",
    "cuda.atomic.xor(a, 0, 1) #": "takes an array of int32, int64, uint32, uint64; not of float32",
    "cuda.atomic.add(a[0], 1) #": "missing a required argument",
    "cuda.synchronize() #": "cannot be called in a kernel",
    "a[0] = either(a) #": "either returns an int64 or a 1-dimensional",
    "a[0] = either() #": "either needs a value for 'a'",
    "print(a) #": "can print text, numbers and tuples",
}
REFUSED_ON_OPENCL = {
    "a[0] = endless(n) #": "recursion needs CUDA C",
    "a[0] = cuda.shfl_sync(-1, n, 0) #": "shfl_sync needs CUDA C",
    "if cuda.grid(1) < n:\n    cuda.syncthreads() #\ncuda.syncthreads()": "differs between",
    "if a[cuda.grid(1)]:\n    cuda.syncthreads() #\nelse:\n    cuda.syncthreads()": "differs",
}


@pytest.mark.parametrize("body", REFUSED | REFUSED_ON_OPENCL)
def test_what_is_unsupported_is_refused_at_its_line(body):
    text = "def kernel(a, n):\n    " + body.replace("\n", "\n    ") + NAMES
    function = function_from(text)
    line = next(n for n, each in enumerate(text.splitlines(), 1) if each.endswith("#"))
    with pytest.raises(kerna.CompileError) as caught:
        cuda.jit(function).source("float32[:], int64", "opencl")
    assert (REFUSED | REFUSED_ON_OPENCL)[body] in str(caught.value)
    shown = text.splitlines()[line - 1].strip()
    assert f'"{function.__code__.co_filename}", line {line}, in kernel\n    {shown}' in str(
        caught.value
    )


def test_calls_that_multiply_without_end_are_refused(monkeypatch):
    monkeypatch.setattr("kerna._compiler.front.translate._MOST_STATEMENTS", 2000)
    text = "def f0(x):\n    return x + 1\n"
    text += "".join(f"def f{n + 1}(x):\n    return f{n}(f{n}(x))\n" for n in range(30))
    with pytest.raises(kerna.CompileError, match="too long to compile"):
        cuda.jit(function_from(text + "def kernel(n):\n    f30(n)")).source("int64")


def test_a_wrong_decorator_says_what_would_work():
    def kernel(a):
        a[0] = []

    with pytest.raises(TypeError, match="no option 'fast'"):
        cuda.jit(fast=True)
    with pytest.raises(TypeError, match="'real' is not a type"):
        cuda.jit("void(real[:])")(kernel)
    with pytest.raises(TypeError, match="a kernel returns void"):
        cuda.jit("int32(int32[:])")(kernel)
    with pytest.raises(kerna.CompileError, match="lists"):
        cuda.jit("void(int32[:])")(kernel)
    with pytest.raises(TypeError, match="only inside a kernel"):
        cuda.grid(1)


def test_memory_over_the_devices_limit_is_refused_in_pythons_terms(current):
    @cuda.jit
    def kernel(out):
        cells = cuda.shared.array(2**24, np.float64)
        out[0] = cells[0]

    with pytest.raises(kerna.CompileError, match="shared arrays take 134217728 bytes"):
        kernel[1, 1](poisoned(1))


def test_large_local_arrays_work_or_are_refused_but_never_crash(current):
    @cuda.jit
    def kernel(out):
        own, i = cuda.local.array(4096, np.int32), cuda.grid(1)
        own[:] = i
        if i < len(out):
            out[i] = own[out[i]]

    out = poisoned(1024)
    if current.device.is_cpu:
        with pytest.raises(ValueError, match="1024 threads is over the limit"):
            kernel[1, 1024](out)
    kernel.forall(1024)(out)
    assert out.tolist() == list(range(1024))


@cuda.jit
def copy_first(source, target):
    target[0] = source[0]


def test_a_wrong_launch_is_refused_and_a_right_one_then_works(current):
    a, out = np.arange(3), poisoned(3)
    freed, fixed = cuda.to_device(a), np.broadcast_to(a, 3)
    copy_first[1, 1](freed, freed)
    freed.free()
    for launch, kind, message in [
        (lambda: copy_first(a, out), ValueError, r"write copy_first\[grid, block\]"),
        (lambda: copy_first[1](a, out), TypeError, r"kernel\[grid, block\]"),
        (lambda: copy_first[1.5, 1](a, out), TypeError, "a grid is an integer"),
        (lambda: copy_first[1, 10**6](a, out), ValueError, "block"),
        (lambda: copy_first[1, 1](a), TypeError, "takes 2 arguments, but got 1"),
        (lambda: copy_first[1, 1](a, target=out), TypeError, "by position"),
        (lambda: copy_first[1, 1]([1], out), TypeError, "argument 1: .* not a list"),
        (lambda: copy_first[1, 1](np.array([None]), out), TypeError, "argument 1: .*object"),
        (lambda: copy_first[1, 1](2**70, out), ValueError, "argument 1: .*71 bits"),
        (lambda: copy_first[1, 1](a, fixed), ValueError, "read-only"),
        (lambda: copy_first[1, 1](freed, freed), kerna.HandleError, "freed"),
        (lambda: cuda.jit(copy_first, device=True)[1, 1](a, out), TypeError, "device function"),
    ]:
        with pytest.raises(kind, match=message):
            launch()
    copy_first[1, 1](fixed, out)
    assert out.tolist() == [0, 77, 77]


@pytest.mark.via_cuda_c
def test_a_debugged_kernel_raises_with_the_line_the_index_and_the_thread(current):
    def store(a, row, column):
        a[row, column] = 1

    @cuda.jit(debug=True)
    def kernel(a, shift):
        assert shift != 100, "a {bad} shift"
        if shift == 200:
            raise KeyError("worse")
        cuda.syncthreads()
        store(a, None if shift == 300 else 0, cuda.grid(1) + shift)
        cuda.syncthreads()

    a = cuda.to_device(poisoned((2, 8)))
    with pytest.raises(IndexError) as caught:
        kernel[2, 4](a, 1)
    message = str(caught.value)
    assert "index 8 is out of bounds for axis 1 with size 8" in message
    assert "thread (3, 0, 0) of block (1, 0, 0)" in message
    assert f'"{__file__}", line {store.__code__.co_firstlineno + 1}, in store' in message
    assert a.copy_to_host()[1].tolist() == [77] * 8
    for shift, kind, text in [
        (-9, IndexError, "index -9 "),
        (100, AssertionError, "a {bad} shift"),
        (200, KeyError, "worse"),
        (300, TypeError, "None stands where an int64 must"),
    ]:
        with pytest.raises(kind, match=text):
            kernel[2, 4](a, shift)
    kernel[2, 4](a, -8)
    assert a.copy_to_host()[0].tolist() == [1] * 8
