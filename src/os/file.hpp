// Files and folders. What a user asked for fails with a message; the rest returns nothing or false.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerna {

struct FileStatus {
  uint64_t bytes = 0;
  int64_t modified_ns = 0;
};

// Nothing unless the path leads to a regular file.
std::optional<FileStatus> file_status(const std::string& path);

bool is_folder(const std::string& path);

// A pipe, a socket or a device other than /dev/null: reading it might never end.
bool is_endless(const std::string& path);

// Sets errno if not.
bool may_list_folder(const std::string& path);

// The names in a folder, in no order.
std::vector<std::string> list_folder(const std::string& path);

// The path from the root, with links resolved as far as it exists.
std::string real_path(const std::string& path);

// Likewise, but the last name stays as it is, link or not.
std::string with_real_folder(const std::string& path);

// The path from the root, with links left as they are.
std::string absolute_path(const std::string& path);

// "a/b" for "a/b/c", and "." for "c".
std::string parent_folder(const std::string& path);

// Reads a regular file. A pipe, a device or a file of more than `max_bytes` is refused unread.
std::string read_file(const std::string& path, uint64_t max_bytes);
std::optional<std::string> try_read_file(const std::string& path, uint64_t max_bytes);

// Makes a folder and its parents, for this user alone.
bool make_folders(const std::string& path);

// Why files cannot be made in a folder, or the folder itself if it is missing. Empty if they can.
std::string why_unwritable(const std::string& folder);

// What errno says.
std::string system_reason();

// Readers see the old content or the new, never a part. A writer that is killed may leave a file
// whose name is the path, `unfinished_mark` and six more characters. Sets errno if it fails.
bool replace_file(const std::string& path, std::string_view bytes);

inline constexpr std::string_view unfinished_mark = ".part-";

// Whether the writer of such a file has gone.
bool is_abandoned(const std::string& path);

// Lengthens a file by zeros, safely between processes, and returns its new length.
std::optional<uint64_t> grow_file(const std::string& path, uint64_t bytes);

void touch_file(const std::string& path);
bool remove_file(const std::string& path);

// A new folder, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

  // Each returns the path of what it made.
  std::string add_file(const std::string& name, std::string_view bytes) const;
  std::string add_link(const std::string& name, const std::string& target) const;

 private:
  std::string path_;
};

// Another path to a folder, valid in this process, that has no space, quote or accent in it.
class FolderAlias {
 public:
  explicit FolderAlias(const std::string& folder);
  FolderAlias(const FolderAlias&) = delete;
  FolderAlias& operator=(const FolderAlias&) = delete;
  ~FolderAlias();

  std::string path() const;

 private:
  int descriptor_;
};

}  // namespace kerna
