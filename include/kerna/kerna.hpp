/**
 * @file kerna.hpp
 * @brief Kerna for C++17 and later: kerna.h with owners, exceptions and typed arrays.
 *
 * The rules at the top of kerna.h hold here too. A failed call throws kerna::Error. Each class owns
 * one C handle, which `get()` lends to C code, and can be moved but not copied. Objects keep alive
 * what they need, so they may be destroyed in any order.
 *
 * Include only this header. The files under `kerna/cpp`, and `kerna::detail`, may change.
 */
#ifndef KERNA_KERNA_HPP
#define KERNA_KERNA_HPP

#include <kerna/cpp/algorithms.hpp>
#include <kerna/cpp/array.hpp>
#include <kerna/cpp/blas.hpp>
#include <kerna/cpp/code.hpp>
#include <kerna/cpp/device.hpp>
#include <kerna/cpp/expression.hpp>
#include <kerna/cpp/fft.hpp>
#include <kerna/cpp/function.hpp>
#include <kerna/cpp/handle.hpp>
#include <kerna/cpp/library.hpp>
#include <kerna/cpp/link.hpp>
#include <kerna/cpp/module.hpp>
#include <kerna/cpp/operation.hpp>
#include <kerna/cpp/reduce.hpp>
#include <kerna/cpp/stream.hpp>
#include <kerna/cpp/tensor_map.hpp>
#include <kerna/cpp/texture.hpp>
#include <kerna/cpp/types.hpp>

#endif
