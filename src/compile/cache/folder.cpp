#include "compile/cache/folder.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>

#include "os/file.hpp"
#include "os/process.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

constexpr std::string_view entry_suffix = ".kerna";

// Counting every entry at each store would be slow. So each store lengthens one file by a byte for
// each unit that it wrote, which needs no lock, and that file's length says when to count.
constexpr std::string_view tally_name = "usage.kerna-tally";
constexpr uint64_t tally_unit = 1024;

uint64_t tally_units(uint64_t bytes) { return (bytes + tally_unit - 1) / tally_unit; }

std::string chosen_folder() {
  if (const auto folder = environment("KERNA_CACHE_DIR")) return *folder;
  const auto xdg = environment("XDG_CACHE_HOME");
  if (xdg && xdg->starts_with('/')) return *xdg + "/kerna";
  const auto home = environment("HOME");
  return home ? *home + "/.cache/kerna" : "";
}

uint64_t size_limit() {
  const auto setting = environment("KERNA_CACHE_MAX_BYTES");
  if (!setting) return uint64_t{1} << 30;
  uint64_t bytes = 0;
  const char* last = setting->data() + setting->size();
  const auto [end, error] = std::from_chars(setting->data(), last, bytes);
  if (error != std::errc() || end != last) {
    fail(KERNA_ERROR_VALUE,
         "KERNA_CACHE_MAX_BYTES is \"{}\", but must be a number of bytes, such as 1000000000.",
         *setting);
  }
  return bytes;
}

// The folder may hold the user's files too.
bool is_entry(std::string_view name) {
  constexpr size_t digits = 32;
  return name.find_first_not_of("0123456789abcdef") == digits &&
         name.substr(digits) == entry_suffix;
}

bool is_unfinished(std::string_view name) {
  const size_t mark = name.find(unfinished_mark);
  return mark != std::string_view::npos && name.size() == mark + unfinished_mark.size() + 6 &&
         (is_entry(name.substr(0, mark)) || name.substr(0, mark) == tally_name);
}

}  // namespace

CacheFolder::CacheFolder() : path_(chosen_folder()), max_bytes_(size_limit()) {}

const char* CacheFolder::why_off() const {
  if (max_bytes_ == 0) return "KERNA_CACHE_MAX_BYTES is 0";
  return path_.empty() ? "none of KERNA_CACHE_DIR, XDG_CACHE_HOME and HOME is set" : nullptr;
}

std::string CacheFolder::path_of(std::string_view name) const { return text("{}/{}", path_, name); }

std::string CacheFolder::entry_path(const Hash& key) const {
  return path_of(key.hex().append(entry_suffix));
}

std::string CacheFolder::store(const Hash& key, std::string_view bytes) const {
  if (bytes.size() > max_bytes_) return "it is larger than KERNA_CACHE_MAX_BYTES";
  if (!make_folders(path_)) return text("cannot make {}: {}", path_, why_unwritable(path_));
  // Once for each process, since listing a large folder takes as long as a small compile.
  static std::atomic<uint64_t> swept = 0;
  if (const uint64_t folder = hash(path_).low; swept.exchange(folder) != folder) remove_abandoned();

  const std::string entry = entry_path(key);
  // Another process may take the new file for abandoned, in the instant before it is locked.
  if (!replace_file(entry, bytes) && (errno != ENOENT || !replace_file(entry, bytes))) {
    const std::string reason = system_reason();
    return text("cannot write in {}: {}", path_, reason);
  }
  const std::optional<uint64_t> units = grow_file(path_of(tally_name), tally_units(bytes.size()));
  if (!units || *units > max_bytes_ / tally_unit) {
    replace_file(path_of(tally_name), std::string(trim(entry), '\0'));
  }
  return "";
}

void CacheFolder::remove_abandoned() const {
  for (const std::string& name : list_folder(path_)) {
    if (is_unfinished(name) && is_abandoned(path_of(name))) remove_file(path_of(name));
  }
}

// Removes the entries used longest ago, if need be, and returns the units left.
uint64_t CacheFolder::trim(const std::string& newest) const {
  remove_abandoned();
  std::vector<std::pair<FileStatus, std::string>> files;
  uint64_t units = 0;
  for (const std::string& name : list_folder(path_)) {
    std::string path = path_of(name);
    if (const auto status = is_entry(name) ? file_status(path) : std::nullopt) {
      units += tally_units(status->bytes);
      if (path != newest) files.emplace_back(*status, std::move(path));
    }
  }
  // The room to spare keeps the next count far off.
  const uint64_t goal = (max_bytes_ - max_bytes_ / 8) / tally_unit;
  std::ranges::sort(files, {}, [](const auto& file) { return file.first.modified_ns; });
  for (const auto& [status, path] : files) {
    if (units <= goal) break;
    remove_file(path);
    units -= tally_units(status.bytes);
  }
  return units;
}

// A folder that cannot be listed must not pass for an empty one.
std::vector<std::string> CacheFolder::names() const {
  if (is_folder(path_) && !may_list_folder(path_)) {
    const std::string reason = system_reason();
    fail(KERNA_ERROR_FILE, "cannot list the cache in {}: {}.", path_, reason);
  }
  return list_folder(path_);
}

kerna_cache_info CacheFolder::info() const {
  kerna_cache_info info{.folder = lasting(path_.empty() ? "" : absolute_path(path_)),
                        .problem = why_off() ? why_off() : lasting(why_unwritable(path_)),
                        .limit_bytes = max_bytes_};
  for (const std::string& name : names()) {
    if (const auto status = is_entry(name) ? file_status(path_of(name)) : std::nullopt) {
      ++info.entry_count;
      info.used_bytes += status->bytes;
    }
  }
  return info;
}

void CacheFolder::clear() const {
  for (const std::string& name : names()) {
    const std::string path = path_of(name);
    const bool is_ours =
        is_entry(name) || name == tally_name || (is_unfinished(name) && is_abandoned(path));
    if (!is_ours || !file_status(path) || remove_file(path) || errno == ENOENT) continue;
    const std::string reason = system_reason();
    fail(KERNA_ERROR_FILE, "cannot clear the cache: cannot remove {}: {}.", path, reason);
  }
}

}  // namespace kerna::compile
