#include "support/library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <span>

#include "support/error.hpp"
#include "support/file.hpp"

namespace kerna {

Library::Library(const std::vector<std::string>& candidates, const std::string& what,
                 const std::string& advice) {
  std::string reason;
  for (const std::string& candidate : candidates) {
    handle_ = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_) {
      path_ = candidate;
      return;
    }
    if (reason.empty()) reason = text(" ({})", dlerror());
  }
  fail(KERNA_ERROR_UNAVAILABLE, "cannot load {}{}. {}", what, reason, advice);
}

std::string Library::file() const {
  link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, &map) == 0 ? real_path(map->l_name) : path_;
}

// A library calls another's function through a slot of its own, which the loader fills in.
void Library::divert_calls(std::string_view name, void* replacement) const {
  link_map* map = nullptr;
  if (dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) return;
  std::map<Elf64_Sxword, Elf64_Xword> facts;
  for (const Elf64_Dyn* fact = map->l_ld; fact->d_tag != DT_NULL; ++fact) {
    facts[fact->d_tag] = fact->d_un.d_val;
  }
  // glibc has made these addresses absolute, but other loaders have not.
  if (facts[DT_PLTREL] != DT_RELA || facts[DT_JMPREL] < map->l_addr) return;
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(facts[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(facts[DT_STRTAB]);
  const auto page = static_cast<uintptr_t>(getpagesize());
  for (const Elf64_Rela& call : std::span(reinterpret_cast<const Elf64_Rela*>(facts[DT_JMPREL]),
                                          facts[DT_PLTRELSZ] / sizeof(Elf64_Rela))) {
    if (name != names + symbols[ELF64_R_SYM(call.r_info)].st_name) continue;
    const uintptr_t slot = map->l_addr + call.r_offset;
    if (mprotect(reinterpret_cast<void*>(slot - slot % page), page, PROT_READ | PROT_WRITE) == 0) {
      *reinterpret_cast<void**>(slot) = replacement;
    }
  }
}

void* Library::find(const char* name) const {
  void* interposed = honours_preloading_ ? dlsym(RTLD_DEFAULT, name) : nullptr;
  return interposed ? interposed : dlsym(handle_, name);
}

void* Library::require(const char* name) const {
  if (void* symbol = find(name)) return symbol;
  fail(KERNA_ERROR_UNAVAILABLE, "{} lacks the function {}; install a newer version.", path_, name);
}

}  // namespace kerna
