// A program or shared library, as the dynamic loader has laid it out in this process.
#pragma once

#include <link.h>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace kerna {

class LoadedObject {
 public:
  static std::vector<LoadedObject> all();
  // Allocates nothing, so the handler of a fault may call it.
  static std::optional<LoadedObject> containing(const void* address);
  static std::optional<LoadedObject> of_handle(void* handle);

  // As it was opened; empty for the program.
  const char* path() const { return path_; }

  // The libraries that it was linked with.
  std::vector<LoadedObject> dependencies() const;

  // Whether the name of a dynamic symbol has this in it. Allocates nothing.
  bool has_symbol_like(std::string_view part) const;

  // Has its calls to another library's C function go to `replacement`. False if the system
  // forbids that; true also if it makes none.
  [[nodiscard]] bool divert_calls(std::string_view name, void* replacement) const;

  // Keeps its destructor functions from running at exit.
  void skip_finalizers() const;

 private:
  using Segment = ElfW(Phdr);

  explicit LoadedObject(const dl_phdr_info& info)
      : path_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

  const Segment* segment_at(uintptr_t address, uint32_t type) const;
  std::span<const ElfW(Dyn)> dynamic_section() const;
  uintptr_t dynamic_value(int64_t tag) const;
  template <class Entry>
  const Entry* table(int64_t tag) const;
  bool overwrite(uintptr_t slot, void* value) const;

  const char* path_;
  uintptr_t base_;
  std::span<const Segment> segments_;
};

}  // namespace kerna
