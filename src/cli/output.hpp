// Text for people to read.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kerna::cli {

// With the columns lined up.
std::string table(const std::vector<std::vector<std::string>>& rows);

// "512 bytes", "1.5 MiB".
std::string readable_size(uint64_t bytes);

// "1 entry", "2 entries".
std::string count_of(uint64_t count, const char* one, const char* many);

}  // namespace kerna::cli
