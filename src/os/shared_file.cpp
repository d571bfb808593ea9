#include "os/shared_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "support/error.hpp"

namespace kerna {
namespace {

std::string label_of(const SharedFile::Name& name) {
  return text("kerna-{:016x}{:016x}", name.random[0], name.random[1]);
}

[[noreturn]] void fail_to_share(const char* doing) {
  const int code = errno;
  fail(code == ENOMEM || code == ENOSPC ? KERNA_ERROR_OUT_OF_MEMORY : KERNA_ERROR_FILE,
       "cannot {}: {}.{}", doing, std::generic_category().message(code),
       code == EMFILE   ? " Each shared allocation takes a file descriptor; raise `ulimit -n`."
       : code == EACCES ? " Both processes must be of one user."
                        : "");
}

bool leads_to(const std::string& link, const SharedFile::Name& name) {
  std::array<char, 128> target{};
  if (readlink(link.c_str(), target.data(), target.size() - 1) < 0 && errno != ENOENT &&
      errno != ESRCH) {
    fail_to_share("reach the exporting process");
  }
  return std::string_view(target.data()).find(label_of(name)) != std::string_view::npos;
}

}  // namespace

std::unique_ptr<SharedFile> SharedFile::create() {
  std::random_device source;
  std::uniform_int_distribution<uint64_t> any;
  Name name{{any(source), any(source)}, getpid(), 0};
  name.descriptor = memfd_create(label_of(name).c_str(), MFD_CLOEXEC);
  if (name.descriptor < 0) fail_to_share("share memory");
  return std::unique_ptr<SharedFile>(new SharedFile(name, name.descriptor));
}

std::unique_ptr<SharedFile> SharedFile::open(const Name& name) {
  const std::string link = text("/proc/{}/fd/{}", name.process, name.descriptor);
  if (name.process == getpid() || !leads_to(link, name)) return nullptr;
  const int descriptor = ::open(link.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  if (descriptor < 0) {
    const int code = errno;
    if (!leads_to(link, name)) return nullptr;
    errno = code;
    fail_to_share("open the exported memory");
  }
  std::unique_ptr<SharedFile> file(new SharedFile(name, descriptor));
  // To end it, its maker locks it and then closes it. So one of these sees that.
  const bool is_held = flock(descriptor, LOCK_SH | LOCK_NB) == 0 && leads_to(link, name);
  return is_held ? std::move(file) : nullptr;
}

SharedFile::~SharedFile() { close(descriptor_); }

bool SharedFile::try_to_end() const noexcept { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0; }

void SharedFile::take_over(void* start, uint64_t bytes) const {
  for (uint64_t copied = 0; copied < bytes;) {
    const ssize_t count = pwrite(descriptor_, static_cast<char*>(start) + copied, bytes - copied,
                                 static_cast<off_t>(copied));
    if (count < 0 && errno != EINTR) fail_to_share("share memory");
    if (count > 0) copied += static_cast<uint64_t>(count);
  }
  map_at(start, bytes);
}

void SharedFile::map_at(void* start, uint64_t bytes) const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || static_cast<uint64_t>(status.st_size) < bytes) {
    fail(KERNA_ERROR_VALUE, "cannot map shared memory: it has fewer than {} bytes.", bytes);
  }
  if (mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor_, 0) ==
      MAP_FAILED) {
    fail_to_share("map shared memory");
  }
}

void SharedFile::unmap(void* start, uint64_t bytes) noexcept {
  // This joins mappings and takes no memory, so nothing is lacking for it.
  static_cast<void>(mmap(start, bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0));
}

}  // namespace kerna
