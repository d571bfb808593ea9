// Arrays that several processes share.
//
// A driver's own handle says nothing of who has opened it, and memory that is freed or used again
// under another process corrupts both. So exported memory also has a SharedFile, which each
// importer holds, and the pool takes the memory back only when none does.
#pragma once

#include "core/memory/array.hpp"

namespace kerna {

kerna_ipc_handle export_array(const Array& array);
Array import_array(const std::shared_ptr<Context>& context, const kerna_ipc_handle& handle);

}  // namespace kerna
