#include "compile/cache.hpp"

#include <algorithm>
#include <charconv>

#include "compile/cache_entry.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/process.hpp"

namespace kerna::compile {
namespace {

constexpr std::string_view entry_suffix = ".kerna";

// Counting every entry at each store would be slow. So each store lengthens one file by a byte for
// each unit that it wrote, which needs no lock, and that file's length says when to count.
constexpr std::string_view tally_name = "usage.kerna-tally";
constexpr uint64_t tally_unit = 1024;

uint64_t tally_units(uint64_t bytes) { return (bytes + tally_unit - 1) / tally_unit; }

std::string cache_folder() {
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

// An entry, or what a killed writer left of one. The folder may hold the user's files too.
bool is_our_file(std::string_view name) {
  constexpr size_t digits = 32;
  if (name.find_first_not_of("0123456789abcdef") != digits) return false;
  name.remove_prefix(digits);
  if (!name.starts_with(entry_suffix)) return false;
  name.remove_prefix(entry_suffix.size());
  return name.empty() || (name.size() == 7 && name[0] == '.');
}

// Removes the entries used longest ago, if need be, and returns the units left.
uint64_t trim(const std::string& folder, uint64_t max_bytes, const std::string& newest) {
  std::vector<std::pair<FileStatus, std::string>> files;
  uint64_t units = 0;
  for (const std::string& name : list_folder(folder)) {
    std::string path = text("{}/{}", folder, name);
    if (const auto status = is_our_file(name) ? file_status(path) : std::nullopt) {
      units += tally_units(status->bytes);
      if (path != newest) files.emplace_back(*status, std::move(path));
    }
  }
  // The room to spare keeps the next count far off.
  const uint64_t goal = (max_bytes - max_bytes / 8) / tally_unit;
  std::ranges::sort(files, {}, [](const auto& file) { return file.first.modified_ns; });
  for (const auto& [status, path] : files) {
    if (units <= goal) break;
    remove_file(path);
    units -= tally_units(status.bytes);
  }
  return units;
}

}  // namespace

CacheSlot::CacheSlot(const ProgramText& program, const std::vector<std::string>& setting,
                     bool skip_cache) {
  if (skip_cache) return;
  max_bytes_ = size_limit();
  if (max_bytes_ == 0) return;
  folder_ = cache_folder();
  std::string key = text("{} {}.{}.{} {}", cache_format_version, KERNA_VERSION_MAJOR,
                         KERNA_VERSION_MINOR, KERNA_VERSION_PATCH, hash(program.text).hex());
  for (const std::vector<std::string>* list : {&program.folders, &program.flags, &setting}) {
    key += '\n';
    for (const std::string& item : *list) key += text("{}:{}", item.size(), item);
  }
  key_ = hash(key);
}

std::string CacheSlot::path() const { return text("{}/{}{}", folder_, key_.hex(), entry_suffix); }

std::optional<Compiled> CacheSlot::load() const {
  if (folder_.empty()) return std::nullopt;
  const std::optional<std::string> bytes = try_read_file(path(), max_bytes_);
  std::optional<CacheEntry> entry = bytes ? decode(*bytes) : std::nullopt;
  if (!entry || entry->key != key_ || !are_current(entry->dependencies)) return std::nullopt;
  touch_file(path());
  entry->compiled.from_cache = true;
  return std::move(entry->compiled);
}

void CacheSlot::store(const Compiled& compiled, const Includes& includes) const {
  if (folder_.empty() || !includes.are_complete || !are_current(includes.dependencies)) return;
  const std::string bytes = encode({key_, includes.dependencies, compiled});
  if (bytes.size() > max_bytes_ || !make_folders(folder_) || !replace_file(path(), bytes)) return;
  const std::string tally = text("{}/{}", folder_, tally_name);
  const std::optional<uint64_t> units = grow_file(tally, tally_units(bytes.size()));
  if (!units || *units > max_bytes_ / tally_unit) {
    replace_file(tally, std::string(trim(folder_, max_bytes_, path()), '\0'));
  }
}

}  // namespace kerna::compile
