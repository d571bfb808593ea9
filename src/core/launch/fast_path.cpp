#include "core/launch/fast_path.hpp"

#include "support/dtype.hpp"

namespace kerna {
namespace {

uint32_t plain_dtypes(const compile::Parameter& pointer) {
  const compile::Type& type = pointer.type;
  if (pointer.is_constant_memory || type.is_aggregate) return 0;
  if (pointer.accessed_as != KERNA_UNKNOWN) return 1U << pointer.accessed_as;
  if (type.scalar != KERNA_UNKNOWN)
    return type.alignment <= traits(type.scalar).bytes ? 1U << type.scalar : 0;
  return type.bytes == 0 && type.alignment == 0 ? ~(1U << KERNA_UNKNOWN) : 0;
}

}  // namespace

FastPath::FastPath(const compile::Parameter& parameter, const Device& device)
    : is_written_(parameter.may_be_written()),
      device_(&device),
      bytes_(traits(parameter.type.scalar).bytes) {
  if (parameter.kind == KERNA_PARAM_POINTER) dtypes_ = plain_dtypes(parameter);
  if (parameter.kind != KERNA_PARAM_SCALAR) return;
  const kerna_dtype dtype = parameter.type.scalar;
  if (dtype == KERNA_FLOAT32 || dtype == KERNA_FLOAT64) number_kind_ = KERNA_ARG_FLOAT;
  if (!is_integer(dtype)) return;
  number_kind_ = KERNA_ARG_INT;
  const uint64_t half = uint64_t{1} << (8 * bytes_ - 1);
  const bool takes_negatives =
      traits(dtype).family == Family::signed_integer || !parameter.type.is_sign_known;
  least_ = takes_negatives ? -half : 0;
  range_ = half - 1 - least_;
}

}  // namespace kerna
