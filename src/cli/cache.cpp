// kerna cache info, and kerna cache clear
#include <kerna/kerna.hpp>

#include "commands.hpp"
#include "json.hpp"
#include "output.hpp"
#include "system.hpp"
#include "toolkit.hpp"

namespace kerna::cli {

int show_cache(const Request& request) {
  const kerna_cache_info cache = cache_info();
  if (request.wants_json) {
    print(document({{"folder", text_or_null(cache.folder)},
                    {"entry_count", cache.entry_count},
                    {"used_bytes", cache.used_bytes},
                    {"limit_bytes", cache.limit_bytes},
                    {"problem", text_or_null(cache.problem)}}));
    return 0;
  }
  std::vector<std::vector<std::string>> rows{{"folder", *cache.folder ? cache.folder : "none"},
                                             {"entries", std::to_string(cache.entry_count)},
                                             {"size", readable_size(cache.used_bytes)},
                                             {"limit", readable_size(cache.limit_bytes)}};
  if (*cache.problem) rows.push_back({"problem", cache.problem});
  print(table(rows));
  return 0;
}

int empty_cache(const Request& request) {
  const kerna_cache_info before = cache_info();
  clear_cache();
  if (*before.folder) std::filesystem::remove_all(programs_folder(before.folder));
  if (request.wants_json) {
    print(document({{"folder", text_or_null(before.folder)},
                    {"removed_count", before.entry_count},
                    {"removed_bytes", before.used_bytes}}));
  } else {
    print("removed " + count_of(before.entry_count, "entry", "entries") + " (" +
          readable_size(before.used_bytes) + ")" + (*before.folder ? " from " : "") +
          before.folder + "\n");
  }
  return 0;
}

}  // namespace kerna::cli
