// Opens the libraries that Kerna is measured against, sharing no code with it.
#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <stdexcept>
#include <string>

namespace bench {

inline void* open_library(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw std::runtime_error(dlerror());
}

template <class Function>
Function* find_symbol(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  if (!symbol) throw std::runtime_error(dlerror());
  return reinterpret_cast<Function*>(symbol);
}

// A function that returns 0 for success. Calling it throws for any other result.
template <class... Params>
class Checked {
 public:
  Checked(void* library, const char* name)
      : function_(find_symbol<int(Params...)>(library, name)), name_(name) {}

  void operator()(Params... params) const {
    const int code = function_(params...);
    if (code != 0) throw std::runtime_error(std::string(name_) + " gave " + std::to_string(code));
  }

 private:
  int (*function_)(Params...);
  const char* name_;
};

}  // namespace bench
