// What a kernel's code shows of its 64-bit parameters, which PTX declares as mere integers.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ptx/parse/module.hpp"

namespace kerna::ptx {

// Each field is set only where the code leaves no doubt.
struct ParameterUse {
  enum class Role : uint8_t { unknown, pointer, number, texture, surface };

  Role role = Role::unknown;
  bool is_written_through = false;
  std::string_view accessed_as;  // ".f32", if there are accesses through it and all have that type
  std::string_view sampled_as;   // ".f32" or ".s32", if its texels are only read as one of the two
  std::string_view sampled_at;   // ".s32" if it is only read by index, ".f32" if it never is
};

// One for each parameter, in time linear in the body for each. Fails as read_body does.
std::vector<ParameterUse> find_parameter_uses(const Function& kernel, const std::string& name);

}  // namespace kerna::ptx
