// The structs and typedefs of an OpenCL C program, as its text shows them. This only decides what
// the compiler is asked, since a driver tells a type by its name alone.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compile/signature/types.hpp"

namespace kerna::compile {

struct Member {
  bool operator==(const Member&) const = default;

  std::string name;  // empty for what a typedef stands for
  std::string type;  // as it can be written again; "*" for any pointer
  unsigned dimensions = 0;
};

struct Definition {
  std::vector<Member> members;  // those that it has whatever the conditions of #if
  bool is_complete = true;      // it has no others
};

// By the type's name: "real", "struct Pair".
using Definitions = std::map<std::string, Definition>;

void add_definitions(Definitions& definitions, std::string_view source);

// As it can be written again: "real", "struct Pair".
std::string type_name(Tokens tokens, const Declaration& declaration);

}  // namespace kerna::compile
