#include "os/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <memory>

#include "os/process.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  operator int() const { return number_; }

 private:
  int number_;
};

[[noreturn]] void fail_on(const char* doing, const std::string& path) {
  const std::string reason = system_reason();
  fail(KERNA_ERROR_FILE, "cannot {} {}: {}.", doing, path, reason);
}

bool write_all(int file, std::string_view bytes) {
  // A write past "ulimit -f" would end the process with SIGXFSZ.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
      static_cast<uint64_t>(lseek(file, 0, SEEK_END)) + bytes.size() > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

}  // namespace

std::optional<FileStatus> file_status(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileStatus{static_cast<uint64_t>(status.st_size),
                    status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

bool is_folder(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

bool may_list_folder(const std::string& path) { return access(path.c_str(), R_OK | X_OK) == 0; }

bool is_endless(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode) &&
         real_path(path) != "/dev/null";
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  DIR* folder = opendir(path.c_str());
  if (!folder) return names;
  const std::unique_ptr<DIR, void (*)(DIR*)> closer(folder, [](DIR* open) { closedir(open); });
  while (const dirent* entry = readdir(folder)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const std::string resolved = std::filesystem::weakly_canonical(absolute_path(path), error);
  return error ? path : resolved;
}

std::string with_real_folder(const std::string& path) {
  return std::filesystem::path(real_path(parent_folder(path))) / path.substr(path.rfind('/') + 1);
}

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const std::string absolute = std::filesystem::absolute(path, error);
  return error ? path : absolute;
}

std::string parent_folder(const std::string& path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string::npos) return ".";
  return slash == 0 ? "/" : path.substr(0, slash);
}

std::string read_file(const std::string& path, uint64_t max_bytes) {
  // Opening a pipe would otherwise wait for its writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status {};
  if (!file.is_open() || fstat(file, &status) != 0) fail_on("read", path);
  if (!S_ISREG(status.st_mode)) {
    fail(KERNA_ERROR_FILE, "cannot read {}: it is {}, not a regular file.", path,
         S_ISDIR(status.st_mode) ? "a folder (directory)" : "a pipe or a device");
  }
  const auto size = static_cast<uint64_t>(status.st_size);
  if (size > max_bytes) {
    fail(KERNA_ERROR_FILE, "cannot read {}: it is too large at {} bytes; the limit is {}.", path,
         size, byte_count(max_bytes));
  }
  std::string bytes(size, '\0');
  size_t filled = 0;
  while (filled < size) {
    const ssize_t got = read(file, bytes.data() + filled, size - filled);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail_on("read", path);
    if (got > 0) filled += static_cast<size_t>(got);
  }
  bytes.resize(filled);
  return bytes;
}

std::optional<std::string> try_read_file(const std::string& path, uint64_t max_bytes) {
  if (!file_status(path)) return std::nullopt;  // The usual case, spared an exception.
  try {
    return read_file(path, max_bytes);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool make_folders(const std::string& path) {
  if (is_folder(path)) return true;
  for (size_t slash = path.find('/', 1); slash != std::string::npos;
       slash = path.find('/', slash + 1)) {
    mkdir(path.substr(0, slash).c_str(), S_IRWXU);
  }
  mkdir(path.c_str(), S_IRWXU);
  return is_folder(path);
}

std::string why_unwritable(const std::string& folder) {
  std::string nearest = absolute_path(folder);
  struct stat status {};
  while (lstat(nearest.c_str(), &status) != 0 && nearest != parent_folder(nearest)) {
    nearest = parent_folder(nearest);
  }
  if (!is_folder(nearest)) return text("{} is not a folder", nearest);
  if (faccessat(AT_FDCWD, nearest.c_str(), W_OK | X_OK, AT_EACCESS) != 0) {
    const std::string reason = system_reason();
    return text("cannot write in {}: {}", nearest, reason);
  }
  struct statvfs disk {};
  const bool is_full = statvfs(nearest.c_str(), &disk) == 0 && disk.f_blocks != 0 &&
                       (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) == 0;
  return is_full ? text("the disk of {} is full", nearest) : "";
}

std::string system_reason() { return std::generic_category().message(errno); }

bool replace_file(const std::string& path, std::string_view bytes) {
  std::string unfinished = text("{}{}XXXXXX", path, unfinished_mark);
  const Descriptor file(mkostemp(unfinished.data(), O_CLOEXEC));
  if (!file.is_open()) return false;
  flock(file, LOCK_EX | LOCK_NB);  // For is_abandoned().
  // The folder's mode says who may read, so that a cache can be shared or built into an image.
  fchmod(file, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
  if (write_all(file, bytes) && rename(unfinished.c_str(), path.c_str()) == 0) return true;
  const int reason = errno;
  remove_file(unfinished);
  errno = reason;
  return false;
}

bool is_abandoned(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW));
  // Where the file system has no locks, the worst is that a live writer's entry is not kept.
  return file.is_open() && (flock(file, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK);
}

std::optional<uint64_t> grow_file(const std::string& path, uint64_t bytes) {
  const Descriptor file(
      open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (!file.is_open() || !write_all(file, std::string(bytes, '\0'))) return std::nullopt;
  const off_t length = lseek(file, 0, SEEK_END);
  if (length < 0) return std::nullopt;
  return static_cast<uint64_t>(length);
}

void touch_file(const std::string& path) { utimensat(AT_FDCWD, path.c_str(), nullptr, 0); }

bool remove_file(const std::string& path) { return unlink(path.c_str()) == 0; }

TemporaryFolder::TemporaryFolder()
    : path_(absolute_path(environment("TMPDIR").value_or("/tmp")) + "/kerna-XXXXXX") {
  if (!mkdtemp(path_.data())) fail_on("make a temporary folder in", parent_folder(path_));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::add_file(const std::string& name, std::string_view bytes) const {
  std::string path = path_ + "/" + name;
  if (!replace_file(path, bytes)) fail_on("write", path);
  return path;
}

std::string TemporaryFolder::add_link(const std::string& name, const std::string& target) const {
  std::string path = path_ + "/" + name;
  if (symlink(target.c_str(), path.c_str()) != 0) fail_on("make the link", path);
  return path;
}

FolderAlias::FolderAlias(const std::string& folder)
    : descriptor_(open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_on("open the folder", folder);
}

FolderAlias::~FolderAlias() { close(descriptor_); }

std::string FolderAlias::path() const { return text("/proc/self/fd/{}", descriptor_); }

}  // namespace kerna
