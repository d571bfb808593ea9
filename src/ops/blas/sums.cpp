// The parts of BLAS that are maps and reductions.
#include "ops/blas/product.hpp"
#include "ops/device_cache.hpp"
#include "ops/operation/operation.hpp"
#include "support/dtype.hpp"
#include "support/embedded.hpp"

namespace kerna::blas {
namespace {

enum class Job {
  product,        // alpha times a sum of products, stored
  plain_product,  // that sum alone, in the sum's type
  add_parts,
  add_scaled,
  add_scaled_sums,  // the same, from the sum's type
};

std::unique_ptr<ops::Operation> prepare(Device& device, Job job, kerna_dtype dtype) {
  const auto stored = [&](const char* name, kerna_role role) {
    return kerna_operand{.name = name, .dtype = dtype, .role = role, .type = "Stored"};
  };
  const auto summed = [&](const char* name, kerna_role role) {
    return kerna_operand{.name = name, .dtype = sum_type(dtype), .role = role, .type = "Sum"};
  };
  const auto flag = [](const char* name) {
    return kerna_operand{.name = name, .dtype = KERNA_INT32, .role = KERNA_ROLE_VALUE};
  };
  const auto make = [&](const char* name, std::initializer_list<kerna_operand> operands,
                        const char* code) {
    const std::string preamble =
        text("{}{}", type_defines(dtype), embedded_file("ops/kernels/blas/numbers.h"));
    return std::make_unique<ops::Operation>(
        device.default_context(), operands, code,
        kerna_operation_options{.name = name, .preamble = preamble.c_str(), .allows_fma = 1});
  };

  const kerna_operand alpha = summed("alpha", KERNA_ROLE_VALUE);
  if (job == Job::add_scaled || job == Job::add_scaled_sums) {
    return make(
        "axpby",
        {alpha, job == Job::add_scaled ? stored("x", KERNA_ROLE_IN) : summed("x", KERNA_ROLE_IN),
         summed("beta", KERNA_ROLE_VALUE), stored("y", KERNA_ROLE_IN_OUT)},
        job == Job::add_scaled ? "y = UPDATED(alpha, widened(x), beta, y);"
                               : "y = UPDATED(alpha, x, beta, y);");
  }
  kerna_operand sum =
      job == Job::product ? stored("sum", KERNA_ROLE_REDUCE) : summed("sum", KERNA_ROLE_REDUCE);
  sum.combine = "plus(a, b)";
  sum.neutral = "ZERO";
  sum.total_dtype = sum_type(dtype);
  sum.total_type = "Sum";
  if (job == Job::add_parts) return make("matmul", {summed("x", KERNA_ROLE_IN), sum}, "sum = x;");
  if (job == Job::product) sum.finish = "narrowed(scaled(alpha, a))";
  return make("matmul",
              {alpha, stored("x", KERNA_ROLE_IN), flag("conjugates_x"), stored("y", KERNA_ROLE_IN),
               flag("conjugates_y"), sum},
              "sum = times(conjugated_if(conjugates_x, widened(x)),\n"
              "            conjugated_if(conjugates_y, widened(y)));");
}

// `axes` has a bit for each axis to sum over.
void run(Job job, kerna_dtype dtype, uint32_t axes,
         std::initializer_list<ops::Operation::Argument> arguments, Stream& stream) {
  using Cache = ops::DeviceCache<std::unique_ptr<ops::Operation>, std::pair<Job, kerna_dtype>>;
  static auto& cache = *new Cache;
  Device& device = stream.device();
  cache.get(device, {job, dtype}, [&] { return prepare(device, job, dtype); })
      ->run(&stream, {.axes = axes}, arguments);
}

kerna_arg argument(const Factor& factor, kerna_dtype dtype) {
  return kerna_arg_value(sum_type(dtype), factor.bits, traits(sum_type(dtype)).bytes);
}

Array new_sums(const Product& product, Stream& stream) {
  const Array& c = product.c.array;
  const Element element = Element::of(sum_type(product.dtype()), 0);
  return c.scratch(Layout::dense(element, c.shape(), KERNA_ROW_MAJOR), stream);
}

}  // namespace

void add_scaled(const Factor& alpha, const Array& x, const Factor& beta, const Array& y,
                Stream& stream) {
  const kerna_dtype dtype = y.element().dtype;
  run(x.element() == y.element() ? Job::add_scaled : Job::add_scaled_sums, dtype, 0,
      {argument(alpha, dtype), x, argument(beta, dtype), y}, stream);
}

void multiply_by_sums(const Product& product, Stream& stream) {
  // The operands are broadcast to (batch, m, n, k).
  const Array& a = product.a.array;
  const Array b = product.b.transposed().array;
  const Array left = a.view({with_unit_axis(a.layout(), 2)});
  const Array right = b.view({with_unit_axis(b.layout(), 1)});
  const kerna_dtype dtype = product.dtype();
  // A reduction cannot read its result, so beta takes a pass of its own.
  const bool is_final = product.beta.is_zero;
  const Array sums = is_final ? product.c.array : new_sums(product, stream);
  run(is_final ? Job::product : Job::plain_product, dtype, 1U << 3,
      {argument(product.alpha, dtype), left, kerna_arg_int(product.a.is_conjugated), right,
       kerna_arg_int(product.b.is_conjugated), sums},
      stream);
  if (!is_final) add_scaled(product.alpha, sums, product.beta, product.c.array, stream);
}

void finish_from_parts(const Product& product, const Array& parts, Stream& stream) {
  const Array sums = new_sums(product, stream);
  run(Job::add_parts, product.dtype(), 1U << 0, {parts, sums}, stream);
  add_scaled(product.alpha, sums, product.beta, product.c.array, stream);
}

}  // namespace kerna::blas
