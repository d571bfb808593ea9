#!/usr/bin/env bash
# Usage: test_subproject.sh, from the project root.
# Builds Kerna as a static library inside another project, and then uses what that installs.
set -euxo pipefail

root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export KERNA_CACHE_DIR=$scratch/cache
cp -r tests/install/consumer/* examples/c/vadd.c examples/cpp/vadd.cpp ptx "$scratch"
cd "$scratch"

runs_alone() {
  [[ $(ldd "$1") != *libkerna* ]]
  "$@"
}

# Unoptimised, since inline functions are then linked by name, where those of kerna.hpp could clash.
cmake -S . -B build -DKERNA_SOURCE="$root" -DBUILD_SHARED_LIBS=OFF -DCMAKE_BUILD_TYPE=None
cmake --build build -j 2
runs_alone build/vadd_c
runs_alone build/vadd_cpp
[[ $(runs_alone build/embedded) == "222222 KERNA_ERROR_INDEX" ]]

cmake --install build --prefix prefix
[[ $(ls prefix | xargs) == "include lib"* && -z $(find prefix -name '*.so*' -o -name '*.jl') ]]
cmake -S . -B installed -DCMAKE_PREFIX_PATH="$scratch/prefix"
cmake --build installed --target vadd_c
runs_alone installed/vadd_c
read -ra flags < <(PKG_CONFIG_PATH=$(find prefix -name pkgconfig) pkg-config --cflags --libs kerna)
cc vadd.c -o vadd "${flags[@]}"
runs_alone ./vadd

# With no build type, the parent is left with none.
cmake -S . -B plain -DKERNA_SOURCE="$root"
grep -x 'CMAKE_BUILD_TYPE:STRING=' plain/CMakeCache.txt
