// Whether an OpenCL C kernel takes an image's texels for floats or for integers. No driver tells,
// so this follows the parameter through the text, into the functions and macros that it is given
// to.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "compile/signature/signature.hpp"
#include "compile/source/tokens.hpp"

namespace kerna::compile {

class ImageUses {
 public:
  // The text must outlast this object.
  void add_source(std::string_view source);

  // Unknown unless every mention of the parameter, under any #if, is understood and all agree.
  Texels texels_of(std::string_view kernel, size_t parameter) const;

 private:
  // A function or a macro.
  struct Routine {
    std::vector<Tokens> parameters;
    Tokens body;
    bool is_macro = false;
  };

  struct Search {
    bool has_floats = false;
    bool has_integers = false;
    bool is_in_doubt = false;
    std::set<std::pair<const Routine*, std::string_view>> seen;
    std::vector<std::pair<const Routine*, std::string_view>> pending;  // and the image's name there
  };

  void add_macro(Tokens line);
  void follow_argument(std::string_view callee, size_t position, Search& search) const;
  void read_uses(const Routine& routine, std::string_view image, Search& search) const;

  std::deque<std::vector<Token>> files_;
  std::multimap<std::string_view, Routine> routines_;
};

}  // namespace kerna::compile
