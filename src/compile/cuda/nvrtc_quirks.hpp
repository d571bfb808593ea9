// Where NVRTC differs from nvcc, or one release from another: the symptom, the versions, the
// remedy. Unless an entry names versions, it is seen on both CUDA 12 and 13.
//
// Other remedies have files of their own:
//   It lacks the host's headers, and the names that nvcc gives with no #include: host_headers.hpp
//   and implicit_names.hpp.
//   It changes signal handlers and the locale: os/vendor_state.hpp.
//   It overflows its stack on deep nesting: compile/source/nesting.hpp.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compile/cuda/compilers.hpp"

namespace kerna::compile::nvrtc_quirks {

using Version = std::pair<int, int>;  // major and minor

// It searches the folder of the program's name for headers, so that must not be one that exists.
inline constexpr const char* program_name = "/nonexistent/source.cu";

// It opens its built-in headers' library by name alone, and the loader may not know the folder.
void load_builtins(const std::string& nvrtc_path, Version version);

// It refuses a byte order mark and misreads a lone CR. Gives a clean copy of a header that needs
// one.
std::optional<std::string> cleaned(const std::string& header);

// Adds the options that this version needs, to act as nvcc does and to waste no time.
void add_options(std::vector<std::string>& options, Version version, const CudaRequest& request,
                 bool needs_implicit_headers);

// It has one status for every fault in a source, so only its log tells these apart from a mistake.
bool has_host_code(std::string_view log);
bool lacks_header(std::string_view log);

// It takes a generic lambda in a kernel for a host function, unless it is given this option.
bool refuses_lambda(std::string_view log);
inline constexpr const char* option_for_lambdas = "-default-device";

}  // namespace kerna::compile::nvrtc_quirks
