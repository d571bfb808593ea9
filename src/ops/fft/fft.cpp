#include "ops/fft/fft.hpp"

#include <algorithm>
#include <functional>

#include "core/copy/copy.hpp"
#include "ops/fast_copy.hpp"
#include "ops/fft/dense.hpp"
#include "support/dtype.hpp"

namespace kerna::fft {
namespace {

using Axes = std::vector<uint32_t>;
using Extents = std::array<int64_t, KERNA_MAX_DIMS>;

bool is_complex(const Array& array) {
  return traits(array.element().dtype).family == Family::complex;
}

bool lists(std::span<const uint32_t> axes, uint32_t axis) {
  return std::ranges::find(axes, axis) != axes.end();
}

void check_types(const Array& input, const Array& output) {
  const kerna_dtype part = part_type(input.element().dtype);
  if ((part != KERNA_FLOAT32 && part != KERNA_FLOAT64) ||
      part != part_type(output.element().dtype) || !(is_complex(input) || is_complex(output))) {
    fail(KERNA_ERROR_TYPE,
         "an FFT takes complex64 or complex128 on one side, and on the other the same type or its "
         "real one, but got {} and {}.",
         input.element().name(), output.element().name());
  }
  if (part == KERNA_FLOAT64 && !output.device().info().has_float64) {
    fail(KERNA_ERROR_UNSUPPORTED, "FFT: {} has no float64.", output.device().info().id);
  }
}

// What a request comes to.
struct Problem {
  Problem(const Array& input, const Array& output, const Request& request);

  // Real numbers count as complex where no axis is halved.
  FftShape::Kind kind = FftShape::Kind::complex;
  Extents lengths;  // along an axis of the batch, its extent
  Extents taken;    // the input's shape, once cut or padded
  Axes axes;        // those longer than 1, with a halved one last
};

Problem::Problem(const Array& input, const Array& output, const Request& request)
    : lengths((is_complex(output) ? input : output).layout().extents) {
  const uint32_t ndim = input.layout().ndim;
  if (output.layout().ndim != ndim) {
    fail(KERNA_ERROR_VALUE, "an FFT keeps the number of axes, but got shapes {} and {}.",
         describe(input.shape()), describe(output.shape()));
  }
  const bool is_real = !is_complex(input) || !is_complex(output);
  for (size_t i = 0; i < request.axes.size(); ++i) {
    const uint32_t axis = request.axes[i];
    if (axis >= ndim) {
      fail(KERNA_ERROR_INDEX, "FFT: axis {} is out of range for shape {}.", axis,
           describe(input.shape()));
    }
    if (lists(request.axes.first(i), axis)) {
      fail(KERNA_ERROR_VALUE, "FFT: axis {} is repeated.", axis);
    }
    if (request.lengths) lengths[axis] = request.lengths[i];
    if (lengths[axis] < 1) {
      fail(KERNA_ERROR_VALUE, "an FFT takes a length of at least 1, but got {} along axis {}.",
           lengths[axis], axis);
    }
    if (lengths[axis] > 1) axes.push_back(axis);
  }

  Extents given = taken = lengths;
  if (is_real && !request.axes.empty()) {
    const uint32_t last = request.axes.back();
    const int64_t half = lengths[last] / 2 + 1;
    if (half < lengths[last] && !is_complex(output)) {
      kind = FftShape::Kind::to_real;
      taken[last] = half;
    } else if (half < lengths[last] && output.layout().extents[last] != lengths[last]) {
      kind = FftShape::Kind::from_real;
      given[last] = half;
    }
  }
  bool fits = std::ranges::equal(output.shape(), Shape(given.data(), ndim));
  for (uint32_t axis = 0; axis < ndim; ++axis) {
    fits &= input.shape()[axis] == taken[axis] || (request.lengths && lists(request.axes, axis));
  }
  if (fits) return;
  fail(KERNA_ERROR_VALUE,
       "an FFT along axes ({}), for a signal of shape {}, takes shape {} to {}; but the input has "
       "{} and the output {}.",
       join(request.axes), describe({lengths.data(), ndim}), describe({taken.data(), ndim}),
       describe({given.data(), ndim}), describe(input.shape()), describe(output.shape()));
}

// The order of the axes in the engine's arrays, outermost first. It has the transform's axes side
// by side at one end, and a halved one last of them. If the output's own order does, that is used.
Axes engine_order(const Problem& problem, const Layout& output) {
  const auto by_stride = axes_by_stride(output);
  Axes order(by_stride.rend() - output.ndim, by_stride.rend());
  const auto is_batch = [&](uint32_t axis) { return !lists(problem.axes, axis); };
  const auto is_trivial = [&](uint32_t axis) { return problem.lengths[axis] == 1; };
  auto first = std::stable_partition(order.begin(), order.end(), is_trivial);
  const bool is_outermost = std::is_partitioned(first, order.end(), std::not_fn(is_batch));
  if (!is_outermost) first = std::stable_partition(first, order.end(), is_batch);
  if (problem.kind != FftShape::Kind::complex) {
    std::stable_partition(first, first + std::ssize(problem.axes),
                          [&](uint32_t axis) { return axis != problem.axes.back(); });
  }
  return order;
}

FftShape engine_shape(const Problem& problem, const Axes& order, kerna_dtype dtype) {
  FftShape shape{.kind = problem.kind, .dtype = dtype};
  for (const uint32_t axis : order) {
    if (lists(problem.axes, axis)) {
      shape.lengths[shape.rank++] = problem.lengths[axis];
    } else {
      (shape.rank == 0 ? shape.outer : shape.inner) *= problem.lengths[axis];
    }
  }
  return shape;
}

// Even real numbers must be aligned as complex ones.
bool suits_engine(const Array& array, const Element& element, const Element& complex) {
  return array.element() == element && array.is_row_major() &&
         array.position() % complex.bytes == 0;
}

Array dense_scratch(const Array& beside, const Element& element, Shape shape, Stream& stream) {
  return beside.scratch(Layout::dense(element, shape, KERNA_ROW_MAJOR), stream);
}

// The part that lies within `shape`, with only the real parts if `element` is real.
Array part_of(const Array& array, Shape shape, const Element& element) {
  View view{array.layout()};
  view.layout.element = element;
  for (uint32_t axis = 0; axis < view.layout.ndim; ++axis) {
    view.layout.extents[axis] = std::min(shape[axis], array.shape()[axis]);
  }
  return array.view(view);
}

// A dense copy, with zeros where `source` is too short or has no imaginary parts.
Array padded(const Array& source, const Element& element, Shape shape, Stream& stream) {
  Array result = dense_scratch(source, element, shape, stream);
  const Array filled = part_of(result, source.shape(), source.element());
  if (filled.layout().bytes() != result.layout().bytes()) fill_zeros(result, stream);
  ops::fast_copy(filled, source, stream);
  return result;
}

void run_engine(const FftShape& shape, bool is_inverse, const Array& from, const Array& to,
                Stream& stream) {
  if (shape.rank == 0) return ops::fast_copy(to, from, stream);
  const bool has_library = to.device().native().has_library_for(backend::FftCall{shape});
  (has_library ? run_by_library : run_by_kernels)(shape, is_inverse, from, to, stream);
}

void run(const Problem& problem, const Array& input, const Array& output, const Request& request,
         Stream& stream) {
  const Element complex = (is_complex(input) ? input : output).element();
  const Axes order = engine_order(problem, output.layout());
  const FftShape shape = engine_shape(problem, order, complex.dtype);
  const Element from_element = shape.kind == FftShape::Kind::from_real ? input.element() : complex;
  const Element to_element = shape.kind == FftShape::Kind::to_real ? output.element() : complex;

  Extents extents{};
  std::ranges::transform(order, extents.begin(), [&](uint32_t a) { return problem.taken[a]; });
  const Shape taken(extents.data(), order.size());
  const Array source =
      part_of(input.view(transpose(input.layout(), order.data())), taken, input.element());
  const Array result = output.view(transpose(output.layout(), order.data()));

  const bool reads_input = std::ranges::equal(source.shape(), taken) &&
                           suits_engine(source, from_element, complex) &&
                           !source.may_overlap(result);
  const bool writes_output = suits_engine(result, to_element, complex);
  const Array from = reads_input ? source : padded(source, from_element, taken, stream);
  const Array to =
      writes_output ? result : dense_scratch(result, to_element, result.shape(), stream);

  // An engine's real transforms go one way each. Conjugating the spectrum gives the other.
  if (shape.kind == FftShape::Kind::to_real) {
    const Array spoiled = reads_input ? dense_scratch(from, complex, taken, stream) : from;
    scale(from, spoiled, request.scale, !request.is_inverse, stream);
    symmetrize(shape, spoiled, stream);
    run_engine(shape, true, spoiled, to, stream);
  } else {
    const bool conjugates = shape.kind == FftShape::Kind::from_real && request.is_inverse;
    run_engine(shape, request.is_inverse && !conjugates, from, to, stream);
    scale(to, to, request.scale, conjugates, stream);
  }
  if (!writes_output) ops::fast_copy(result, part_of(to, to.shape(), result.element()), stream);
}

// More axes than an engine takes. The last ones, of which one may be halved, go on the real side.
void run_in_two(const Array& input, const Array& output, const Request& request, Stream& stream) {
  const size_t cut = request.axes.size() - FftShape::max_rank;
  Request first{request.axes.first(cut), request.lengths, request.is_inverse, 1};
  Request second{request.axes.subspan(cut), request.lengths ? request.lengths + cut : nullptr,
                 request.is_inverse, 1};
  if (is_complex(output)) std::swap(first, second);
  second.scale = request.scale;

  Extents extents = input.layout().extents;
  for (const uint32_t axis : first.axes) extents[axis] = output.shape()[axis];
  const Array between = dense_scratch(output, (is_complex(input) ? input : output).element(),
                                      {extents.data(), input.shape().size()}, stream);
  transform(input, between, first, stream);
  transform(between, output, second, stream);
}

}  // namespace

void transform(const Array& input, const Array& output, const Request& request, Stream& stream) {
  require_device(input.device(), output.device(), "the input");
  check_types(input, output);
  const Problem problem(input, output, request);
  output.require_writable();
  if (output.is_empty()) return;
  if (input.is_empty()) return fill_zeros(output, stream);
  if (problem.axes.size() > FftShape::max_rank) return run_in_two(input, output, request, stream);
  run(problem, input, output, request, stream);
}

}  // namespace kerna::fft
