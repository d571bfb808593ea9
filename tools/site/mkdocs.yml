site_name: Kerna
docs_dir: ../../docs
site_dir: ../../build/site
exclude_docs: "*.dox"
hooks: [hooks.py]
use_directory_urls: false # So that it can be read from the disk, with no server.

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # Nothing comes from the network.
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey }
extra_css: [style.css]
extra:
  generator: false

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }

# hooks.py makes index.md from the README, and all that is under reference/ and source/.
not_in_nav: /source/
nav:
  - Overview: index.md
  - Getting started:
      - Concepts: concepts.md
      - C: c.md
      - C++: cpp.md
      - Python: python.md
      - Julia: julia.md
      - Gallery: gallery.md
  - Guides:
      - Modules: modules.md
      - Linking: linking.md
      - Arrays: arrays.md
      - Launching: launch.md
      - Launch attributes and tensor maps: launch-attributes.md
      - Streams and events: streams.md
      - Graphs: graphs.md
      - Operations in C and C++: operations.md
      - Sorting, indexing and random numbers: algorithms.md
      - Constants and textures: constants-and-textures.md
      - BLAS: blas.md
      - Fourier transforms: fft.md
      - Whole CUDA programs: programs.md
      - PTX with no GPU: ptx.md
      - Races and unwritten reads: races.md
      - Kernels in Python: kernels.md
      - NumPy on a device: numpy.md
      - Whole-array functions: fuse.md
      - Maps, reductions and scans in C: elementwise.md
      - Array code in Julia: julia-arrays.md
      - Kernels in Julia: julia-kernels.md
      - Sharing arrays: interop.md
      - The host and other processes: host.md
      - Many devices and Dask: scaling.md
      - Profiling: profiling.md
  - Moving over:
      - CuPy: cupy.md
      - PyCUDA: pycuda.md
      - PyOpenCL: pyopencl.md
      - CUDA.jl: cuda-jl.md
      - Numba: numba.md
      - Urutu: urutu.md
  - Reference:
      - C and C++: reference/c/index.html
      - Python: reference/python.md
      - Julia: reference/julia.md
      - The four languages: languages.md
      - The kerna command: cli.md
      - Limits: limits.md
      - Performance: performance.md
      - Reliability: reliability.md
      - Stability: stability.md
      - Changelog: changelog.md
      - The format of pickles: pickles.md
  - Contributing:
      - Architecture: architecture.md
      - Extending: extending.md
      - Testing: testing.md
