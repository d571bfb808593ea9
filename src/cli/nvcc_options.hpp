// What Kerna changes in nvcc's command line.
#pragma once

#include <string>
#include <vector>

namespace kerna::cli {

// Has nvcc keep PTX for each architecture, and the lines that reports name.
std::vector<std::string> adapt_options(const std::vector<std::string>& arguments);

// nvcc hands its arguments to a shell, in double quotes. Throws if that would not take this path as
// it is.
void require_inert(const std::string& path, const char* what);

}  // namespace kerna::cli
