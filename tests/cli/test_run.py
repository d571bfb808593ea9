"""kerna run and kerna nvcc, as a student, a Makefile and CMake use them."""

import codecs
import shutil
import subprocess

import pytest
from command import KERNA, refusal, run

pytestmark = pytest.mark.usefixtures("nvcc")

# C is quickest for nvcc, and these tests are of the command.
ECHO = r"""
#include <stdio.h>
#include "number.h"
int main(int count, char** words) {
  printf("%d %c", NUMBER, getchar());
  for (int i = 1; i < count; ++i) printf("|%s", words[i]);
  return count - 1;
}
"""
MAIN = r"""
#include <cstdio>
extern __device__ int offset;
__device__ int twice(int);
static __device__ int own = 100;
__managed__ int result;
__global__ void compute(int x) { result = twice(x) + offset + own; }
void set_offset(int);
int main() {
  const int hundreds = 300;
  cudaMemcpyToSymbol(own, &hundreds, sizeof hundreds);
  set_offset(1);
  compute<<<1, 1>>>(20);
  printf("%d ", cudaDeviceSynchronize());
  printf("%d\n", result);
}
"""
PART = r"""
__device__ int offset;
static __device__ int own = 2;
__device__ int twice(int x) { return own * x; }
void set_offset(int value) { cudaMemcpyToSymbol(offset, &value, sizeof value); }
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    here = tmp_path / "données d'un cours"
    (here / "headers").mkdir(parents=True)
    monkeypatch.chdir(here)
    for name, text in {
        "echo.c": ECHO,
        "headers/number.h": "#define NUMBER 1\n",
        "main.cu": MAIN,
        "part.cu": PART,
    }.items():
        (here / name).write_text(text)
    return here


def echo(*arguments, **options):
    return run("run", "-I", "headers", "echo.c", *arguments, input=b"x", **options).out


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_input_arguments_and_the_exit_code_pass_through(folder):
    assert echo("-h", "a b", "$(x).cu", code=3) == "1 x|-h|a b|$(x).cu"
    assert echo("-O2", "--", "--check", "--", code=2) == "1 x|--check|--"


def test_a_program_is_compiled_again_only_when_it_has_changed(folder, cache):
    def built():
        return [path.stat().st_ino for path in cache.glob("programs-*/*/*.out")]

    assert echo() == "1 x"
    first = built()
    assert echo() == "1 x"
    assert built() == first != []
    (folder / "headers/number.h").write_text("#define NUMBER 2\n")
    assert echo() == "2 x"
    (folder / "number.h").write_text("#define NUMBER 3\n")  # This hides the other.
    assert echo() == "3 x"
    assert len(built()) == 1
    run("cache", "clear")
    assert built() == []


def test_a_file_of_options_and_a_header_that_was_missing_count_too(folder):
    (folder / "headers/number.h").write_text(
        '#if __has_include("own.h")\n#include "own.h"\n#else\n#define NUMBER GIVEN\n#endif\n'
    )
    for number in 4, 5:
        (folder / "options").write_text(f"-DGIVEN={number}")
        assert echo("--options-file=options", "--") == f"{number} x"
    (folder / "headers/own.h").write_text("#define NUMBER 6\n")
    assert echo("--options-file=options", "--") == "6 x"


def test_a_library_that_has_changed_is_linked_again(folder):
    (folder / "headers/number.h").write_text("int number(void);\n#define NUMBER number()\n")
    for number in 4, 5:
        (folder / "number.c").write_text(f"int number(void) {{ return {number}; }}")
        run("nvcc", "-lib", "number.c", "-o", "libnumber.a")
        assert echo("-L.", "-lnumber", "--") == f"{number} x"


def test_programs_keep_to_the_limit_of_the_cache(folder, cache):
    assert echo(env={"KERNA_CACHE_MAX_BYTES": 0}) == "1 x"
    assert not cache.exists()
    for option in "-O1", "-O2":
        echo(option, "--", env={"KERNA_CACHE_MAX_BYTES": 1000})
    assert len(list(cache.glob("programs-*/*"))) == 1


def test_a_file_as_an_editor_on_windows_saves_it_runs(folder):
    text = '#include <cstdio>\n// é\n__global__ void k() { printf("hi\\n"); }\n'
    text += "int main() { k<<<1, 1>>>(); }\n"
    (folder / "HELLO.CU").write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    assert run("run", "HELLO.CU").out == "hi\n"
    (folder / "wide.cu").write_text(text, "utf-16")
    assert "UTF-16" in refusal("run", "wide.cu")


def test_what_cannot_be_run_is_refused_with_the_cause(folder):
    assert "FILE must be" in refusal("run", code=2)
    assert "No such file" in refusal("run", "missing.cu")
    assert "kerna nvcc" in refusal("run", "-o", "echo", "echo.c")
    assert "number.h" in run("run", "echo.c", code=1).err
    shutil.copy("echo.c", "`touch ran`.c")
    assert "shell" in refusal("run", "`touch ran`.c")
    assert "shell" in refusal("run", "-DX=$(touch ran)", "echo.c")
    assert not (folder / "ran").exists()


def test_a_function_that_is_missing_fails_by_name(folder):
    (folder / "fft.c").write_text("int cufftPlan1d(void);\nint main() { return cufftPlan1d(); }")
    assert "undefined reference to `cufftPlan1d'" in run("run", "-lcufft", "fft.c", code=1).err


def test_a_cpu_is_native_sm_80_and_a_report_names_the_programs_own_header(folder):
    (folder / "include").mkdir()
    (folder / "include/launch.cuh").write_text(
        """#include <cstdio>
        __global__ void k() {
        #ifdef __CUDA_ARCH__
          printf("%d", __CUDA_ARCH__);
        #endif
        }
        inline void launch(int threads) { k<<<1, threads>>>(); }"""
    )
    (folder / "k.cu").write_text('#include "launch.cuh"\nint main() { launch(0), launch(1); }')
    done = run("run", "-arch=native", "-Iinclude", "k.cu", env={"KERNA_DEVICE": "cpu"}, code=1)
    assert done.out == "800"
    assert "include/launch.cuh:7: the launch failed" in done.err


def test_a_cpu_says_that_its_kernels_cannot_launch_kernels(folder):
    (folder / "nested.cu").write_text(
        "__global__ void inner() {}\n__global__ void outer() { inner<<<1, 1>>>(); }\n"
        "int main() { outer<<<1, 1>>>(); }"
    )
    done = run("run", "-rdc=true", "nested.cu", env={"KERNA_DEVICE": "cpu"}, code=1)
    assert "nested.cu:3: the launch failed: the program's kernels launch kernels" in done.err


def test_an_object_is_not_linked_to_another_runtime(folder):
    (folder / "other.c").write_text("int main() {}")
    run("nvcc", "-O2", "-c", "part.cu")
    linked = subprocess.run(["gcc", "part.o", "other.c"], capture_output=True, text=True)
    assert "undefined reference to `link_this_program_with_kerna_nvcc'" in linked.stderr


def test_a_script_that_stands_in_for_nvcc_is_not_run(folder):
    (folder / "bin").mkdir()
    (folder / "bin/nvcc").write_text("#!/bin/sh\ntouch ran\n")
    (folder / "bin/nvcc").chmod(0o755)
    assert "only stands in" in refusal("nvcc", "--version", env={"CUDA_HOME": folder})
    assert not (folder / "ran").exists()


def test_an_old_makefile_compiles_separately(folder):
    (folder / "Makefile").write_text(
        "FLAGS = -gencode arch=compute_35,code=sm_35\n"
        "program: main.o part.o\n"
        "\t$(NVCC) $(FLAGS) -L/usr/local/cuda/lib64 $^ -lcudart -lcuda -o $@\n"
        "%.o: %.cu\n"
        "\t$(NVCC) $(FLAGS) -dc $<\n"
    )
    output_of("make", "-j2", "NVCC=kerna nvcc")
    assert output_of("./program") == "0 341\n"


def test_a_shared_library_can_be_opened_twice(folder):
    (folder / "main.cu").write_text(MAIN.replace("int main()", 'extern "C" void start()'))
    (folder / "host.c").write_text(
        """#include <dlfcn.h>
        int main() {
          for (int i = 0; i < 2; ++i) {
            void* library = dlopen("./libk.so", RTLD_NOW);
            ((void (*)(void))dlsym(library, "start"))();
            dlclose(library);
          }
        }"""
    )
    options = "-rdc=true", "-dlto", "-arch=sm_80", "-shared", "-Xcompiler=-fPIC"
    run("nvcc", *options, "main.cu", "part.cu", "-o", "libk.so")
    output_of("gcc", "host.c", "-o", "host")
    assert output_of("./host") == "0 341\n" * 2


def test_cmake_takes_it_as_its_cuda_compiler(folder):
    (folder / "CMakeLists.txt").write_text(
        """
        cmake_minimum_required(VERSION 3.25)
        project(course CXX CUDA)
        find_package(CUDAToolkit REQUIRED)
        set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
        set(CMAKE_CUDA_ARCHITECTURES 80-real)
        add_library(part STATIC part.cu)
        add_executable(program main.cu)
        target_link_libraries(program part CUDA::cudart)
        """
    )
    output_of("cmake", "-B", "build", f"-DCMAKE_CUDA_COMPILER={KERNA}-nvcc")
    output_of("cmake", "--build", "build")
    assert output_of("build/program") == "0 341\n"
