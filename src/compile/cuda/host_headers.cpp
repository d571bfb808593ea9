// NVRTC declares the functions that device code may call, so most of these need only types and
// macros. Both agree with those of libcu++, which may be included before or after.
#include "compile/cuda/host_headers.hpp"

#include "compile/source/tokens.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"

namespace kerna::compile {
namespace {

using Headers = std::vector<std::pair<std::string, std::string>>;

std::vector<HeaderMacro> math_macros() {
  return {{"INFINITY", "(1.0F / 0.0F)"},
          {"NAN", "__builtin_bit_cast(float, 0x7FC00000)"},
          {"HUGE_VAL", "(1.0 / 0.0)"},
          {"HUGE_VALF", "(1.0F / 0.0F)"},
          {"M_E", "2.71828182845904523536"},
          {"M_LOG2E", "1.44269504088896340736"},
          {"M_LOG10E", "0.434294481903251827651"},
          {"M_LN2", "0.693147180559945309417"},
          {"M_LN10", "2.30258509299404568402"},
          {"M_PI", "3.14159265358979323846"},
          {"M_PI_2", "1.57079632679489661923"},
          {"M_PI_4", "0.785398163397448309616"},
          {"M_1_PI", "0.318309886183790671538"},
          {"M_2_PI", "0.636619772367581343076"},
          {"M_2_SQRTPI", "1.12837916709551257390"},
          {"M_SQRT2", "1.41421356237309504880"},
          {"M_SQRT1_2", "0.707106781186547524401"}};
}

std::vector<HeaderMacro> limit_macros() {
  return {{"CHAR_BIT", "8"},
          {"SCHAR_MIN", "(-128)"},
          {"SCHAR_MAX", "127"},
          {"UCHAR_MAX", "255"},
          {"CHAR_MIN", "(-128)"},
          {"CHAR_MAX", "127"},
          {"SHRT_MIN", "(-32768)"},
          {"SHRT_MAX", "32767"},
          {"USHRT_MAX", "65535"},
          {"INT_MIN", "(-2147483647 - 1)"},
          {"INT_MAX", "2147483647"},
          {"UINT_MAX", "4294967295U"},
          {"LONG_MIN", "(-9223372036854775807L - 1)"},
          {"LONG_MAX", "9223372036854775807L"},
          {"ULONG_MAX", "18446744073709551615UL"},
          {"LLONG_MIN", "(-9223372036854775807LL - 1)"},
          {"LLONG_MAX", "9223372036854775807LL"},
          {"ULLONG_MAX", "18446744073709551615ULL"}};
}

constexpr HeaderMacro offsetof_macro{"offsetof(T, member)",
                                     "((size_t)__INTADDR__(&((T*)0)->member))"};

std::string define(std::string_view name, std::string_view value) {
  return text("#ifndef {}\n#define {} {}\n#endif\n", name.substr(0, name.find('(')), name, value);
}

std::string defines(const std::vector<HeaderMacro>& macros) {
  std::string lines;
  for (const auto& [name, value] : macros) lines += define(name, value);
  return lines;
}

// Adds <name.h>, and <cname>, which also has each of `std_names` in namespace std.
void add_c_header(Headers& headers, std::string_view name, const std::string& content,
                  std::string_view std_names = "") {
  headers.emplace_back(text("{}.h", name), "#pragma once\n" + content);
  std::string usings;
  for (const Token& token : tokenize(std_names)) usings += text("using ::{};\n", token.text);
  headers.emplace_back(
      text("c{}", name),
      text("#pragma once\n#include <{}.h>\nnamespace std {{\n{}}}\n", name, usings));
}

void add_stdint(Headers& headers) {
  struct Width {
    int bits;
    const char* type;
    const char* suffix;
  };
  std::string content;
  std::string names;
  const auto add_pair = [&](const std::string& stem, const std::string& macro, const Width& width) {
    const uint64_t most = UINT64_MAX >> (64 - width.bits);
    content += text("typedef signed {0} {1}_t;\ntypedef unsigned {0} u{1}_t;\n", width.type, stem);
    content += define(macro + "_MAX", text("{}{}", most / 2, width.suffix));
    content += define(macro + "_MIN", text("(-{}_MAX - 1)", macro));
    content += define(text("U{}_MAX", macro),
                      text("{}{}{}", most, width.bits < 32 ? "" : "U", width.suffix));
    names += text("{0}_t u{0}_t ", stem);
  };
  constexpr Width widest{64, "long long", "LL"};
  for (const Width& width : {Width{8, "char", ""}, {16, "short", ""}, {32, "int", ""}, widest}) {
    const int bits = width.bits;
    add_pair(text("int{}", bits), text("INT{}", bits), width);
    add_pair(text("int_least{}", bits), text("INT_LEAST{}", bits), width);
    add_pair(text("int_fast{}", bits), text("INT_FAST{}", bits), width);
    content += define(text("INT{}_C(x)", bits), bits < 64 ? "x" : "x##LL");
    content += define(text("UINT{}_C(x)", bits), bits < 32 ? "x" : bits < 64 ? "x##U" : "x##ULL");
  }
  add_pair("intptr", "INTPTR", widest);
  add_pair("intmax", "INTMAX", widest);
  content += defines(
      {{"SIZE_MAX", "UINT64_MAX"}, {"PTRDIFF_MAX", "INT64_MAX"}, {"PTRDIFF_MIN", "INT64_MIN"}});
  add_c_header(headers, "stdint", content, names);
  add_c_header(headers, "inttypes", "#include <stdint.h>\n", names);
}

void add_math(Headers& headers) {
  add_c_header(
      headers, "math",
      // libcu++ defines INFINITY and NAN again, in other words.
      "#pragma nv_diag_suppress 47\n" + defines(math_macros()),
      "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 "
      "expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb isfinite isinf isnan ldexp "
      "lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter "
      "pow remainder remquo rint round scalbn signbit sin sinh sqrt tan tanh tgamma trunc ceilf "
      "cosf expf fabsf floorf fmaf fmaxf fminf fmodf logf powf roundf sinf sqrtf tanf tanhf");
}

void add_limits(Headers& headers) {
  add_c_header(headers, "limits", defines(limit_macros()));
  add_c_header(headers, "float",
               defines({{"FLT_RADIX", "2"},
                        {"FLT_MANT_DIG", "24"},
                        {"FLT_DIG", "6"},
                        {"FLT_MIN_EXP", "(-125)"},
                        {"FLT_MAX_EXP", "128"},
                        {"FLT_MIN", "1.17549435e-38F"},
                        {"FLT_MAX", "3.40282347e+38F"},
                        {"FLT_EPSILON", "1.19209290e-7F"},
                        {"DBL_MANT_DIG", "53"},
                        {"DBL_DIG", "15"},
                        {"DBL_MIN_EXP", "(-1021)"},
                        {"DBL_MAX_EXP", "1024"},
                        {"DBL_MIN", "2.2250738585072014e-308"},
                        {"DBL_MAX", "1.7976931348623157e+308"},
                        {"DBL_EPSILON", "2.2204460492503131e-16"}}));
}

// <cub/cub.cuh> brings in host code, which NVRTC refuses. This is the part of it for kernels.
std::string cub_for_kernels() {
  std::string content = "#pragma once\n#include <cub/version.cuh>\n";
  const auto add = [&](std::string_view level, std::string_view parts) {
    for (const Token& part : tokenize(parts)) {
      content +=
          text("#if __has_include(<cub/{0}/{0}_{1}.cuh>)\n#include <cub/{0}/{0}_{1}.cuh>\n#endif\n",
               level, part.text);
    }
  };
  add("block",
      "adjacent_difference discontinuity exchange histogram load merge_sort radix_rank "
      "radix_sort reduce run_length_decode scan shuffle store");
  add("warp", "exchange load merge_sort reduce scan store");
  add("thread", "load operators reduce scan search store");
  return content;
}

Headers make_headers() {
  Headers headers;
  add_stdint(headers);
  add_math(headers);
  add_limits(headers);
  add_c_header(headers, "stddef", defines({{"NULL", "0"}, offsetof_macro}), "size_t ptrdiff_t");
  add_c_header(headers, "stdio", "#include <stddef.h>\n", "printf size_t");
  add_c_header(headers, "stdlib", "#include <stddef.h>\n", "abs labs llabs malloc free size_t");
  add_c_header(headers, "string", "#include <stddef.h>\n", "memcpy memset size_t");
  add_c_header(headers, "time", "", "clock clock_t");
  add_c_header(headers, "assert", "");
  add_c_header(headers, "stdbool", "");
  for (const char* name : {"limits", "type_traits"}) {
    headers.emplace_back(
        name,
        text("#include <cuda/std/{}>\nnamespace std {{ using namespace cuda::std; }}\n", name));
  }
  headers.emplace_back("cub/cub.cuh", cub_for_kernels());
  headers.emplace_back("cuda.h", embedded_file("compile/cuda/cuda_for_kernels.h"));
  return headers;
}

}  // namespace

std::vector<HeaderMacro> implicit_header_macros() {
  std::vector<HeaderMacro> macros = math_macros();
  for (const HeaderMacro& macro : limit_macros()) macros.push_back(macro);
  macros.push_back(offsetof_macro);
  return macros;
}

const Headers& host_headers() {
  static const auto& headers = *new Headers(make_headers());
  return headers;
}

}  // namespace kerna::compile
