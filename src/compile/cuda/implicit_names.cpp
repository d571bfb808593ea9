#include "compile/cuda/implicit_names.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "compile/cuda/host_headers.hpp"
#include "compile/source/tokens.hpp"
#include "support/text.hpp"

namespace kerna::compile {
namespace {

// The lists follow "nvcc -E" on an empty file, with glibc. They leave out what serves only system
// calls, and what tells one compiler or system from another: NVRTC cannot read the code behind
// that.
constexpr std::string_view other_macros =
    "BOOL_MAX=1 BOOL_WIDTH=1 CHAR_WIDTH=8 SCHAR_WIDTH=8 UCHAR_WIDTH=8 SHRT_WIDTH=16 USHRT_WIDTH=16 "
    "INT_WIDTH=32 UINT_WIDTH=32 LONG_WIDTH=64 ULONG_WIDTH=64 LLONG_WIDTH=64 ULLONG_WIDTH=64 "
    "LONG_BIT=64 WORD_BIT=32 MB_LEN_MAX=16 SSIZE_MAX=9223372036854775807L "
    "LONG_LONG_MAX=9223372036854775807LL LONG_LONG_MIN=(-9223372036854775807LL-1) "
    "ULONG_LONG_MAX=18446744073709551615ULL MAXFLOAT=3.40282347e+38F HUGE_VALL=(1.0L/0.0L) "
    "SNANF=__builtin_bit_cast(float,0x7FA00000) "
    "SNAN=__builtin_bit_cast(double,0x7FF4000000000000) FP_NAN=0 FP_INFINITE=1 FP_ZERO=2 "
    "FP_SUBNORMAL=3 FP_NORMAL=4 FP_ILOGB0=(-2147483647-1) FP_ILOGBNAN=(-2147483647-1) "
    "MATH_ERRNO=1 MATH_ERREXCEPT=2 RAND_MAX=2147483647 EXIT_SUCCESS=0 EXIT_FAILURE=1 EOF=(-1) "
    "BUFSIZ=8192 FILENAME_MAX=4096 PATH_MAX=4096 NAME_MAX=255 LINE_MAX=2048 SEEK_SET=0 SEEK_CUR=1 "
    "SEEK_END=2 CLOCKS_PER_SEC=1000000L LITTLE_ENDIAN=1234 BIG_ENDIAN=4321 PDP_ENDIAN=3412 "
    "BYTE_ORDER=1234 __LITTLE_ENDIAN=1234 __BIG_ENDIAN=4321 __BYTE_ORDER=1234 "
    "__ORDER_LITTLE_ENDIAN__=1234 __ORDER_BIG_ENDIAN__=4321 __BYTE_ORDER__=1234 __WORDSIZE=64 "
    "__CHAR_BIT__=8 __SHRT_MAX__=32767 __INT_MAX__=2147483647 __LONG_MAX__=9223372036854775807L "
    "__LONG_LONG_MAX__=9223372036854775807LL __SIZE_MAX__=18446744073709551615UL "
    "__FLT_MAX__=3.40282347e+38F __FLT_MIN__=1.17549435e-38F __FLT_EPSILON__=1.19209290e-7F "
    "__DBL_MAX__=1.7976931348623157e+308 __DBL_MIN__=2.2250738585072014e-308 "
    "__DBL_EPSILON__=2.2204460492503131e-16";

constexpr std::pair<const char*, const char*> implicit_types[] = {
    {"signed char", "int8_t"},
    {"unsigned char", "u_char u_int8_t"},
    {"short", "int16_t"},
    {"unsigned short", "ushort u_short u_int16_t"},
    {"int", "int32_t pid_t key_t"},
    {"unsigned", "uint u_int u_int32_t id_t mode_t"},
    {"long", "int64_t ssize_t off_t off64_t loff_t time_t quad_t register_t"},
    {"unsigned long", "ulong u_long u_int64_t u_quad_t"},
    {"float", "float_t"},
    {"double", "double_t"},
    {"decltype(nullptr)", "nullptr_t"},
    {"struct alignas(16) { long long parts[4]; }", "max_align_t"}};

// Each has a twin for floats, whose name ends in f.
constexpr std::string_view std_math_names =
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 "
    "fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma llrint llround log log10 "
    "log1p log2 logb lrint lround modf nan nearbyint nextafter pow remainder remquo rint round "
    "scalbln scalbn sin sinh sqrt tan tanh tgamma trunc";

constexpr std::string_view other_std_names =
    "size_t ptrdiff_t abs labs llabs malloc free isfinite isinf isnan signbit";

// Of C++'s overloads for integers and mixed types, nvcc lets device code call only this one. Its
// last parameter keeps classes out, such as __half.
constexpr const char* mixed_pow =
    "template <class A, class B, int = sizeof(char[__is_class(A) || __is_class(B) ? -1 : 1])>\n"
    "__device__ double pow(A a, B b) { return ::pow(double(a), double(b)); }\n";

// The key of all that <limits>, <type_traits> and <utility> have. Reading libcu++'s takes long, so
// it is given only once the compiler has missed one of its names.
constexpr const char* traits_key = "<traits>";

bool is_trait(std::string_view name) {
  constexpr std::string_view starts[] = {
      "is_",   "enable_if", "conditional", "remove_",        "add_",      "make_",
      "decay", "declval",   "common_type", "numeric_limits", "true_type", "false_type",
      "pair",  "void_t",    "index_seq",   "integer_seq",    "integral_", "bool_constant",
      "rank",  "extent",    "conjunction", "disjunction",    "negation",  "underlying_type"};
  return std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); });
}

// Declarations by name. The further overload of pow is under "(pow)", which sorts before
// "std::pow": a using-declaration takes only what is above it.
using ImplicitTable = std::map<std::string, std::string, std::less<>>;

void add_implicit_macros(ImplicitTable& table) {
  const auto add = [&](std::string_view name, std::string_view value) {
    table.emplace(name.substr(0, name.find('(')), text("#define {} {}\n", name, value));
  };
  for (const auto& [name, value] : implicit_header_macros()) {
    add(name, value);
    if (!std::string_view(name).starts_with("M_")) continue;
    for (const char suffix : {'f', 'l'})
      add(text("{}{}", name, suffix), text("{}{}", value, suffix));
  }
  for (std::string_view rest = other_macros; !rest.empty();) {
    const std::string_view macro = rest.substr(0, rest.find(' '));
    add(macro.substr(0, macro.find('=')), macro.substr(macro.find('=') + 1));
    rest.remove_prefix(std::min(macro.size() + 1, rest.size()));
  }
}

void add_implicit_functions(ImplicitTable& table) {
  const auto add_to_std = [&](std::string_view name) {
    table.emplace(text("std::{}", name), text("namespace std {{ using ::{}; }}\n", name));
  };
  for (const Token& name : tokenize(other_std_names)) add_to_std(name.text);
  for (const Token& name : tokenize(std_math_names)) {
    add_to_std(name.text);
    add_to_std(text("{}f", name.text));
  }
  table.emplace("(pow)", mixed_pow);
  // A GPU that lacks the instruction starts no kernel early, and so has nothing to wait for.
  for (const auto& [name, action] :
       {std::pair("cudaGridDependencySynchronize", "wait"),
        {"cudaTriggerProgrammaticLaunchCompletion", "launch_dependents"}}) {
    table.emplace(name, text("static __forceinline__ __device__ void {}() {{\n"
                             "#if __CUDA_ARCH__ >= 900\n"
                             "asm volatile(\"griddepcontrol.{};\" ::: \"memory\");\n"
                             "#endif\n}}\n",
                             name, action));
  }
}

const ImplicitTable& implicit_table() {
  static const auto& table = *[] {
    auto* const made = new ImplicitTable;
    add_implicit_macros(*made);
    add_implicit_functions(*made);
    for (const auto& [type, names] : implicit_types) {
      for (const Token& name : tokenize(names)) {
        const std::string declaration = text("typedef {} {};\n", type, name.text);
        made->emplace(name.text, declaration);
        if (is_one_of(name.text, {"float_t", "double_t", "nullptr_t"})) {
          made->emplace(text("std::{}", name.text), text("namespace std {{ {}}}\n", declaration));
        }
      }
    }
    std::string& traits = (*made)[traits_key] = "#if __has_include(<cuda/std/utility>)\n";
    for (const char* name : {"limits", "type_traits", "utility"}) {
      traits += text("#include <cuda/std/{}>\n", name);
    }
    traits += "namespace std { using namespace cuda::std; }\n#endif\n";
    return made;
  }();
  return table;
}

// The names of the table that a program mentions, and how.
struct ImplicitMentions {
  void scan(std::string_view source) {
    Tokenizer tokenizer(source);
    Token earlier, before;
    bool is_directive = false;
    for (Token token = tokenizer.next(), next; !token.text.empty(); token = next) {
      next = tokenizer.next();
      if (token.starts_line) is_directive = token == "#";
      const auto known = token.is_name() ? table.find(token.text) : table.end();
      if (known != table.end() && before != "::") {
        const bool is_defined =
            earlier.starts_directive() && (before == "define" || before == "undef");
        if (is_defined || (!is_directive && is_declarator(before, next))) {
          declared.insert(known->first);
        } else {
          (is_directive && known->second[0] == '#' ? tested : used).insert(known->first);
        }
      }
      earlier = std::exchange(before, token);
    }
  }

  // As in "typedef int uint;", "} uint;", "using uint =" and "float M_PI =".
  static bool is_declarator(const Token& before, const Token& next) {
    if (before == "}") return next == ";";
    return before.is_name() && before != "return" && (next == ";" || next == "=" || next == "{");
  }

  const ImplicitTable& table = implicit_table();
  std::set<std::string_view> used, declared, tested;
};

// What stands between each `start` in the log and the next `end`.
std::vector<std::string_view> names_after(std::string_view log, std::string_view start,
                                          std::string_view end) {
  std::vector<std::string_view> names;
  for (size_t at = log.find(start); at != log.npos; at = log.find(start, at + 1)) {
    const std::string_view rest = log.substr(at + start.size(), 64);
    const size_t length = rest.find(end[0]);
    if (length != rest.npos && rest.substr(length).starts_with(end)) {
      names.push_back(rest.substr(0, length));
    }
  }
  return names;
}

// The keys of all that the log says is missing, whether the table has them or not.
std::vector<std::string> missing_keys(std::string_view log) {
  std::vector<std::string> keys;
  const auto add = [&](std::string_view scope, std::string_view start, std::string_view end) {
    for (const std::string_view name : names_after(log, start, end)) {
      keys.push_back(is_trait(name) ? traits_key : text("{}{}", scope, name));
    }
  };
  add("", "identifier \"", "\" is undefined");
  add("", "global scope has no \"", "\"");
  add("", "error: ", " is not a template");
  add("std::", "namespace \"std\" has no member \"", "\"");
  for (std::string_view name : names_after(log, "instance of overloaded function \"", "\"")) {
    if (name.starts_with("std::")) name.remove_prefix(5);
    keys.push_back(text("({})", name));
  }
  return keys;
}

}  // namespace

ImplicitNames::ImplicitNames(const CudaRequest& request) : has_includes_(request.includes.has_any) {
  ImplicitMentions mentions;
  mentions.scan(request.program.text);
  for (const Header& header : request.includes.headers) mentions.scan(header.text);
  for (const std::string_view name : mentions.used) {
    if (!mentions.declared.contains(name)) given_.emplace(name);
  }
  // A wrong answer to #ifdef is no error, so the compiler would never ask for these.
  for (const std::string_view name : mentions.tested) given_.emplace(name);
}

std::string ImplicitNames::declarations() const {
  if (given_.empty()) return "";
  std::string lines = line_directive("<implicit>");
  const bool has_headers = has_includes_ || needs_headers();
  // Headers define some of the macros again, in other words.
  if (has_headers) lines += "#pragma nv_diag_suppress 47\n";
  for (const std::string& name : given_) {
    // libcu++ and the stand-in for <stdint.h> differ from glibc here.
    lines += name == "int64_t" && has_headers ? "typedef long long int64_t;\n"
                                              : implicit_table().at(name);
  }
  return lines;
}

bool ImplicitNames::needs_headers() const { return given_.contains(traits_key); }

bool ImplicitNames::revise(std::string_view log) {
  bool is_changed = false;
  for (const std::string& key : missing_keys(log)) {
    if (!implicit_table().contains(key) || !given_.insert(key).second) continue;
    missed_.insert(key);
    is_changed = true;
  }
  if (is_changed) return true;
  // The log quotes the lines at fault.
  return std::erase_if(given_, [&](const std::string& name) {
           return !missed_.contains(name) && log.find(name) != log.npos;
         }) != 0;
}

bool tests_implicit_macro(std::string_view text) {
  ImplicitMentions mentions;
  mentions.scan(text);
  return !mentions.tested.empty();
}

}  // namespace kerna::compile
