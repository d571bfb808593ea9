#!/usr/bin/env bash
# Usage: test_install.sh BUILD VERSION, from the project root.
# Installs Kerna, moves the prefix, and builds the vector adds against it, outside the tree.
set -euxo pipefail

build=$1 version=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export KERNA_CACHE_DIR=$scratch/cache
prefix=$scratch/moved

cmake --install "$build" --prefix "$scratch/first"
mv "$scratch/first" "$prefix"
cp -r tests/install/consumer/* examples/c/vadd.c examples/cpp/vadd.cpp ptx "$scratch"
cd "$scratch"

runs_on_the_installed_library() {
  [[ $(ldd "$1") == *"libkerna.so.${version%%.*} => $prefix/"* ]]
  "$@"
}

runs_on_the_installed_library "$prefix/bin/kerna" inspect ptx/vadd.ptx

echo "#define FACTOR 2" >factor.h
cmake -S . -B build -DCMAKE_PREFIX_PATH="$prefix"
cmake --build build
runs_on_the_installed_library build/vadd_c
runs_on_the_installed_library build/vadd_cpp
[[ $(build/embedded) == "333333 KERNA_ERROR_INDEX" ]]
echo "#define FACTOR 4" >factor.h
cmake --build build
[[ $(build/embedded) == 555555* ]]

PKG_CONFIG_PATH=$(find "$prefix" -name pkgconfig)
export PKG_CONFIG_PATH
pkg-config --exact-version="$version" kerna
read -ra flags < <(pkg-config --cflags --libs kerna)
cc -std=c99 -pedantic -Wall -Wextra -Werror vadd.c -o vadd "${flags[@]}" \
  -Wl,-rpath,"$(pkg-config --variable=libdir kerna)"
runs_on_the_installed_library ./vadd
