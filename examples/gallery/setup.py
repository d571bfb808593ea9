"""Builds each .pyx against the installed Kerna. The kernels compile when they are first loaded."""

import os

from Cython.Build import cythonize
from setuptools import Extension, setup

try:
    import kerna
except ModuleNotFoundError as error:
    raise SystemExit(f"{error}. Install Kerna, and give pip --no-build-isolation.") from None

extensions = Extension(
    "*",
    ["kerna_gallery/*.pyx"],
    include_dirs=[kerna.get_include()],
    extra_objects=[kerna.get_library()],
    # The work is on the device, so optimizing the glue would only slow the build.
    extra_compile_args=["-O0", "-g0"],
)
setup(
    ext_modules=cythonize([extensions], build_dir="build", language_level=3),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
