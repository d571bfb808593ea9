"""Adds two arrays with only the standard library, capi.py and libkerna.so.

Neither the kerna package nor NumPy is needed: copy those two files beside this one.
"""

import random
from array import array
from pathlib import Path

try:
    import capi
except ModuleNotFoundError:
    from kerna import capi  # The same file, where the package is installed.

KERNELS = Path(__file__).resolve().parents[2] / "ptx"
COUNT = 1000


def main() -> None:
    device = capi.kerna_device_find(None)
    info = capi.kerna_device_get_info(device)
    context = capi.kerna_context_create(device)
    module = capi.kerna_module_load(context, KERNELS / "vadd.ptx", None)
    vadd = capi.kerna_module_get_function(module, "vadd")

    a = array("f", (random.random() for _ in range(COUNT)))
    b = array("f", (random.random() for _ in range(COUNT)))
    c = array("f", [0] * COUNT)
    size = COUNT * c.itemsize
    on_device = [
        capi.kerna_array_empty(context, capi.KERNA_FLOAT32, 1, [COUNT], None) for _ in range(3)
    ]
    capi.kerna_array_upload(on_device[0], a, size)
    capi.kerna_array_upload(on_device[1], b, size)

    arguments = [capi.kerna_arg(kind=capi.KERNA_ARG_ARRAY, pointer=each) for each in on_device]
    config = capi.kerna_launch_config(grid=[COUNT])
    capi.kerna_launch_threads(vadd, config, arguments, len(arguments))
    capi.kerna_array_to_host(on_device[2], c, size)

    for each in on_device:
        capi.kerna_array_release(each)
    capi.kerna_function_release(vadd)
    capi.kerna_module_release(module)
    capi.kerna_context_release(context)

    if c != array("f", (x + y for x, y in zip(a, b, strict=True))):
        raise SystemExit("the sum is wrong")
    print(f"ctypes, on {info.name} ({info.id}): a + b is right")


if __name__ == "__main__":
    main()
