/**
 * @file library.hpp
 * @brief What concerns the whole library, and no one device.
 */
#ifndef KERNA_CPP_LIBRARY_HPP
#define KERNA_CPP_LIBRARY_HPP

#include <kerna/cpp/types.hpp>
#include <string>

namespace kerna {

/** The version of the library that is loaded, as "major.minor.patch". */
inline const char* version() noexcept { return kerna_version(); }

/** Starts a back end, or throws the reason why it has no device. */
inline void check_backend(Backend backend) {
  check(kerna_backend_check(static_cast<kerna_backend>(backend)));
}

/** Adds a folder under which to look for NVRTC, cuBLAS and CUDA's headers. */
inline void add_cuda_root(const std::string& folder) { check(kerna_add_cuda_root(folder.c_str())); }

/** A component's path. Throws the reason, and what to install, if there is none. */
inline const char* find_component(Component component) {
  return detail::fetch<const char*>(kerna_component_find, static_cast<kerna_component>(component));
}

/** Where the disk cache is and what it holds. */
inline kerna_cache_info cache_info() {
  return detail::describe<kerna_cache_info>(kerna_cache_get_info);
}

/** Removes all that Kerna stored in the disk cache. */
inline void clear_cache() { check(kerna_cache_clear()); }

/** Skips all callbacks from now on, and gives the one that is running 5 s to return. */
inline void stop_callbacks() { check(kerna_stop_callbacks()); }

/** A named NVTX range that lasts as long as this object's scope, for profilers. */
class NvtxRange {
 public:
  /** Opens the range on this thread. */
  explicit NvtxRange(const std::string& name) { check(kerna_range_push(name.c_str())); }
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange() { kerna_range_pop(); }
};

}  // namespace kerna

#endif
