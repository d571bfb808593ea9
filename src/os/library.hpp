// Shared libraries, opened at run time. None is ever closed: drivers leave threads behind.
#pragma once

#include <string>
#include <vector>

#include "os/loaded_object.hpp"

namespace kerna {

class Library {
 public:
  // Opens the first candidate that loads. Otherwise fails as unavailable, with `what` the library
  // is, the loader's reason, and `advice` on getting it.
  Library(const std::vector<std::string>& candidates, const std::string& what,
          const std::string& advice);

  // Whether the process already has a library of that name.
  static bool is_loaded(const std::string& name);

  // The file that was opened, with links resolved.
  std::string file() const;

  LoadedObject object() const;

  // Prefers functions that the process already has under the same names.
  void honour_preloading() { honours_preloading_ = true; }

  // Leaves `function` null if the library lacks it.
  template <class Function>
  void bind_optional(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(find(name));
  }

  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(require(name));
  }

 private:
  void* find(const char* name) const;
  void* require(const char* name) const;

  void* handle_ = nullptr;
  std::string path_;
  bool honours_preloading_ = false;
};

}  // namespace kerna
