#include "os/loaded_object.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

namespace kerna {
namespace {

// Stops when `visit` returns true.
template <class Visit>
void for_each_object(Visit visit) {
  dl_iterate_phdr([](dl_phdr_info* info, size_t /*bytes*/,
                     void* given) { return int{(*static_cast<Visit*>(given))(*info)}; },
                  &visit);
}

}  // namespace

std::vector<LoadedObject> LoadedObject::all() {
  std::vector<LoadedObject> objects;
  for_each_object([&](const dl_phdr_info& info) {
    objects.push_back(LoadedObject(info));
    return false;
  });
  return objects;
}

std::optional<LoadedObject> LoadedObject::containing(const void* address) {
  std::optional<LoadedObject> found;
  for_each_object([&](const dl_phdr_info& info) {
    const LoadedObject object(info);
    if (object.segment_at(reinterpret_cast<uintptr_t>(address), PT_LOAD)) found = object;
    return found.has_value();
  });
  return found;
}

std::optional<LoadedObject> LoadedObject::of_handle(void* handle) {
  link_map* map = nullptr;
  if (dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) return std::nullopt;
  return containing(map->l_ld);
}

const LoadedObject::Segment* LoadedObject::segment_at(uintptr_t address, uint32_t type) const {
  const auto found = std::ranges::find_if(segments_, [&](const Segment& segment) {
    return segment.p_type == type && address - (base_ + segment.p_vaddr) < segment.p_memsz;
  });
  return found == segments_.end() ? nullptr : &*found;
}

std::span<const ElfW(Dyn)> LoadedObject::dynamic_section() const {
  const auto segment = std::ranges::find(segments_, uint32_t{PT_DYNAMIC}, &Segment::p_type);
  if (segment == segments_.end()) return {};
  const auto* first = reinterpret_cast<const ElfW(Dyn)*>(base_ + segment->p_vaddr);
  const auto* last = first;
  while (last->d_tag != DT_NULL) ++last;
  return {first, last};
}

uintptr_t LoadedObject::dynamic_value(int64_t tag) const {
  const auto entries = dynamic_section();
  const auto entry = std::ranges::find(entries, tag, &ElfW(Dyn)::d_tag);
  return entry == entries.end() ? 0 : entry->d_un.d_val;
}

template <class Entry>
const Entry* LoadedObject::table(int64_t tag) const {
  const uintptr_t address = dynamic_value(tag);
  // glibc has made these addresses absolute, but other loaders have not.
  return reinterpret_cast<const Entry*>(address < base_ ? base_ + address : address);
}

std::vector<LoadedObject> LoadedObject::dependencies() const {
  std::vector<LoadedObject> objects;
  for (const auto& entry : dynamic_section()) {
    if (entry.d_tag != DT_NEEDED) continue;
    void* handle = dlopen(table<char>(DT_STRTAB) + entry.d_un.d_val, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) continue;
    if (const auto object = of_handle(handle)) objects.push_back(*object);
    dlclose(handle);
  }
  return objects;
}

bool LoadedObject::has_symbol_like(std::string_view part) const {
  const std::string_view names(table<char>(DT_STRTAB), dynamic_value(DT_STRSZ));
  return names.find(part) != names.npos;
}

// An object reaches another's function through slots of its own, which the loader fills in as the
// relocations say. They are in one list or the other, by whether it was built with a PLT.
bool LoadedObject::divert_calls(std::string_view name, void* replacement) const {
  using Relocation = Elf64_Rela;
  const auto relocations = [&](int64_t start, int64_t bytes) {
    return std::span(table<Relocation>(start), dynamic_value(bytes) / sizeof(Relocation));
  };
  if (dynamic_value(DT_PLTREL) == DT_REL) return false;
  const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
  const char* names = table<char>(DT_STRTAB);
  bool is_diverted = true;
  for (const auto list : {relocations(DT_JMPREL, DT_PLTRELSZ),
                          relocations(DT_RELA, DT_RELASZ).subspan(dynamic_value(DT_RELACOUNT))}) {
    for (const Relocation& relocation : list) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      if (symbol.st_shndx != SHN_UNDEF || name != names + symbol.st_name) continue;
      is_diverted &= overwrite(base_ + relocation.r_offset, replacement);
    }
  }
  return is_diverted;
}

void LoadedObject::skip_finalizers() const {
  void (*const nothing)() = [] {};
  for (void* const& slot :
       std::span(table<void*>(DT_FINI_ARRAY), dynamic_value(DT_FINI_ARRAYSZ) / sizeof(void*))) {
    overwrite(reinterpret_cast<uintptr_t>(&slot), reinterpret_cast<void*>(nothing));
  }
}

bool LoadedObject::overwrite(uintptr_t slot, void* value) const {
  static std::mutex mutex;  // Two slots may share a page.
  const std::lock_guard lock(mutex);
  const Segment* segment = segment_at(slot, PT_LOAD);
  if (!segment || (segment->p_flags & PF_W) == 0) return false;
  // The loader has made the whole pages of this segment read-only.
  const auto page_bytes = static_cast<uintptr_t>(getpagesize());
  const bool is_read_only = segment_at(slot | (page_bytes - 1), PT_GNU_RELRO) != nullptr;
  void* page = reinterpret_cast<void*>(slot & ~(page_bytes - 1));
  if (is_read_only && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return false;
  *reinterpret_cast<void**>(slot) = value;
  if (is_read_only) mprotect(page, page_bytes, PROT_READ);
  return true;
}

}  // namespace kerna
