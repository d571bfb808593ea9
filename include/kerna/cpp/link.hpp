/**
 * @file link.hpp
 * @brief One module from several parts.
 */
#ifndef KERNA_CPP_LINK_HPP
#define KERNA_CPP_LINK_HPP

#include <deque>
#include <kerna/cpp/code.hpp>

namespace kerna {

/** Something to link: a file, text or a binary in memory, or Code. Its options are for it alone. */
class Part {
 public:
  /** A file. */
  Part(const char* path) : Part(std::string(path)) {}

  /** A file. */
  Part(std::string path, ModuleOptions options = {})
      : content_(std::move(path)), options_(std::move(options)) {}

  /** Code, which must outlast the call of link(). Its source is compiled again. */
  Part(const Code& code) : kind_(Kind::code), code_(code.get()) {}

  /** Text or a binary in memory. */
  static Part source(std::string content, ModuleOptions options = {}) {
    Part part(std::move(content), std::move(options));
    part.kind_ = Kind::source;
    return part;
  }

 private:
  enum class Kind { path, source, code };

  friend Module link(const Context&, const std::vector<Part>&, const ModuleOptions&);

  Kind kind_ = Kind::path;
  std::string content_;
  kerna_code code_ = nullptr;
  ModuleOptions options_;
};

/**
 * Loads one module from parts that use each other's functions and variables: CUDA C, PTX, cubins
 * and LTO-IR; or else OpenCL C. The options are for all parts.
 */
inline Module link(const Context& context, const std::vector<Part>& parts,
                   const ModuleOptions& options = {}) {
  std::deque<detail::RawOptions> own;
  std::vector<kerna_part> raw;
  raw.reserve(parts.size());
  for (const Part& part : parts) {
    raw.push_back({part.kind_ == Part::Kind::path ? part.content_.c_str() : nullptr,
                   part.kind_ == Part::Kind::source ? part.content_.data() : nullptr,
                   part.content_.size(), part.code_, own.emplace_back(part.options_).get()});
  }
  return Module(detail::create<kerna_module>(options, kerna_module_link, context.get(), raw.data(),
                                             static_cast<uint32_t>(raw.size())));
}

}  // namespace kerna

#endif
