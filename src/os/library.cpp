#include "os/library.hpp"

#include <dlfcn.h>

#include "os/file.hpp"
#include "support/error.hpp"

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

bool Library::is_loaded(const std::string& name) {
  return dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

std::string Library::file() const { return real_path(object().path()); }

LoadedObject Library::object() const { return LoadedObject::of_handle(handle_).value(); }

void* Library::find(const char* name) const {
  void* interposed = honours_preloading_ ? dlsym(RTLD_DEFAULT, name) : nullptr;
  return interposed ? interposed : dlsym(handle_, name);
}

void* Library::require(const char* name) const {
  if (void* symbol = find(name)) return symbol;
  fail(KERNA_ERROR_UNAVAILABLE, "{} lacks the function {}; install a newer version.", path_, name);
}

}  // namespace kerna
