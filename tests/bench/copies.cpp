// Copies between ordinary host memory and the device, timed to completion on both sides.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "harness.hpp"
#include "raw_cuda.hpp"
#include "raw_opencl.hpp"

namespace bench {
namespace {

// Untouched pages with the huge-page advice that NumPy gives its large arrays.
class HostMemory {
 public:
  explicit HostMemory(size_t bytes)
      : bytes_(bytes),
        data_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (data_ == MAP_FAILED) throw std::bad_alloc();
    if (bytes >= 4 * kMiB) madvise(data_, bytes, MADV_HUGEPAGE);
  }
  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;
  ~HostMemory() { munmap(data_, bytes_); }

  void* get() const { return data_; }

 private:
  size_t bytes_;
  void* data_;
};

// One way to the device and back.
struct Route {
  std::string name;
  std::function<void(const void*)> up;
  std::function<void(void*)> down;
};

enum class Direction { up, down, down_into_new };

class Copies {
 public:
  Copies(const kerna::Context& context, size_t bytes, Direction direction)
      : context_(context),
        bytes_(bytes),
        direction_(direction),
        array_(kerna::empty<uint8_t>(context, bytes)),
        source_(bytes),
        destination_(bytes) {
    fill_random(source_.get(), bytes);
    add({"kerna",
         [this](const void* host) {
           kerna::check(kerna_array_upload(array_.get(), host, bytes_));
           array_.synchronize();
         },
         [this](void* host) { kerna::check(kerna_array_to_host(array_.get(), host, bytes_)); }});
    is_cuda(context) ? add_cuda() : add_opencl();
  }

  const std::string& driver() const { return comparison.contenders[1].name; }

  // The driver's copy from or to pinned memory, which is as fast as the bus allows.
  void add_pinned() {
    pinned_ = kerna::empty<uint8_t>(context_, bytes_, kerna::Memory::pinned);
    void* host = pinned_.host();
    std::memcpy(host, source_.get(), bytes_);
    const auto copy = [host, route = cuda_route(), is_up = direction_ == Direction::up] {
      is_up ? route.up(host) : route.down(host);
    };
    comparison.contenders.push_back({"pinned", [copy] { return seconds_for(copy); }});
  }

  Comparison comparison;

 private:
  Route cuda_route() const {
    const Cuda::Address address = array_.native().address;
    return {direction_ == Direction::up ? "cuMemcpyHtoD" : "cuMemcpyDtoH",
            [this, address](const void* host) {
              cuda().upload(address, host, bytes_);
              cuda().synchronize(nullptr);  // The call may return once the data is staged.
            },
            [this, address](void* host) { cuda().download(host, address, bytes_); }};
  }

  void add_cuda() {
    current_.emplace(context_.native());
    add(cuda_route());
  }

  void add_opencl() {
    buffer_ = cl_.emplace(context_).allocate(bytes_);
    add({direction_ == Direction::up ? "clEnqueueWriteBuffer" : "clEnqueueReadBuffer",
         [this](const void* host) { cl_->upload(buffer_.get(), host, bytes_); },
         [this](void* host) { cl_->download(host, buffer_.get(), bytes_); }});
    if (void* shared = array_.native().host) {
      add({"memcpy", [this, shared](const void* host) { std::memcpy(shared, host, bytes_); },
           [this, shared](void* host) { std::memcpy(host, shared, bytes_); }});
    }
  }

  void add(const Route& route) {
    std::memset(destination_.get(), 0xA5, bytes_);
    route.up(destination_.get());
    route.up(source_.get());
    route.down(destination_.get());
    require(std::memcmp(source_.get(), destination_.get(), bytes_) == 0, route.name);
    comparison.contenders.push_back({route.name, [this, route] { return sample(route); }});
    comparison.bytes = bytes_;
  }

  double sample(const Route& route) const {
    if (direction_ == Direction::down_into_new) {
      const HostMemory fresh(bytes_);
      return seconds_for([&] { route.down(fresh.get()); });
    }
    const int repeats = static_cast<int>(std::clamp<size_t>(kMiB / bytes_, 1, 20));
    if (direction_ == Direction::up) return seconds_for([&] { route.up(source_.get()); }, repeats);
    return seconds_for([&] { route.down(destination_.get()); }, repeats);
  }

  const kerna::Context& context_;
  size_t bytes_;
  Direction direction_;
  kerna::Array<uint8_t> array_, pinned_;
  HostMemory source_, destination_;
  std::optional<Current> current_;
  std::optional<OpenCl> cl_;
  OpenCl::Owned<cl_mem> buffer_{nullptr, nullptr};
};

kerna::Context context_for(size_t bytes) {
  if (bytes > kerna::device().info().max_allocation_bytes) {
    throw Skipped{"the device has no array that large"};
  }
  return kerna::default_context(kerna::device());
}

void large_copy(const Suite& suite, Direction direction, double speedup) {
  const kerna::Context context = context_for(kGiB);
  Copies copies(context, kGiB, direction);
  if (is_cuda(context)) {
    copies.add_pinned();
    copies.comparison.targets = {{copies.driver(), 1 / speedup}};
    if (direction == Direction::up) copies.comparison.targets.push_back({"pinned", 1 / 0.85, true});
  }
  suite.compare(copies.comparison);
}

void swept_copy(const Suite& suite, size_t bytes, Direction direction) {
  const kerna::Context context = context_for(bytes);
  Copies copies(context, bytes, direction);
  copies.comparison.targets = {{copies.driver(), 1.1}};
  copies.comparison.budget_seconds = 0.08;
  suite.compare(copies.comparison);
}

std::string size_name(size_t bytes) {
  if (bytes >= kGiB) return std::to_string(bytes / kGiB) + " GiB";
  if (bytes >= kMiB) return std::to_string(bytes / kMiB) + " MiB";
  if (bytes >= kKiB) return std::to_string(bytes / kKiB) + " KiB";
  return std::to_string(bytes) + " B";
}

// Finer where Kerna changes from the driver's copy to its own.
size_t next_size(size_t bytes) {
  return bytes * (bytes >= 256 * kKiB && bytes < 64 * kMiB ? 2 : 4);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  Suite suite(argc, argv);
  suite.run("1 GiB up from ordinary memory", [&] { large_copy(suite, Direction::up, 4); });
  suite.run("1 GiB down into new memory", [&] { large_copy(suite, Direction::down_into_new, 6); });
  for (const Direction direction : {Direction::up, Direction::down}) {
    for (size_t bytes = 4; bytes <= kGiB; bytes = next_size(bytes)) {
      suite.run((direction == Direction::up ? "copy up " : "copy down ") + size_name(bytes),
                [&] { swept_copy(suite, bytes, direction); });
    }
  }
  suite.run("memory pinned for copy staging", [&] {
    const kerna::Context context = context_for(kGiB);
    const Copies round_trip(context, kGiB, Direction::up);
    suite.report_bytes(context.device().memory().staging_bytes, 128 * kMiB);
  });
  return suite.exit_status();
}
