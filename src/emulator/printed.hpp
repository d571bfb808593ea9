// The host's half of printf.
#pragma once

#include <string>
#include <string_view>

namespace kerna::ptx {

// The text for the calls in Reports::printed.
std::string format_printed(std::string_view calls);

}  // namespace kerna::ptx
