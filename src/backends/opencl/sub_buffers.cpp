#include "backends/opencl/sub_buffers.hpp"

#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace kerna::opencl {
namespace {

Owned<cl_mem> retained(cl_mem buffer) {
  check(cl.clRetainMemObject(buffer), "keep a buffer");
  return Owned<cl_mem>(buffer);
}

}  // namespace

struct SubBuffers::Family {
  void destroy_sub_buffers() noexcept {
    last_launches.clear();
    by_span.clear();
    while (!by_age.empty()) by_age.pop_back();
  }

  size_t shares = 0;
  // These two may be the caller's, whose release can run its code. So no lock is held then.
  Owned<cl_mem> whole;
  std::vector<Owned<cl_mem>> once_wrapped;

  std::vector<Owned<cl_mem>> by_age;
  std::map<std::pair<uint64_t, uint64_t>, cl_mem> by_span;
  std::map<cl_command_queue, std::shared_ptr<_cl_event>> last_launches;
};

// Unlike the target's lock, this one is never held during a wait, so a release may take it.
struct SubBuffers::Families {
  std::mutex mutex;
  std::map<cl_mem, Family> by_whole;
};

SubBuffers::Families& SubBuffers::families() {
  static auto& all = *new Families;
  return all;
}

SubBuffers::~SubBuffers() {
  if (!family_) return;
  decltype(Families::by_whole)::node_type ended;
  const std::lock_guard lock(families().mutex);
  if (--family_->shares == 0) {
    family_->destroy_sub_buffers();
    ended = families().by_whole.extract(family_->whole.get());
  }
  if (wrapped_ && (ended || !family_->by_age.empty())) {
    family_->once_wrapped.push_back(std::move(wrapped_));
  }
}

void SubBuffers::join(cl_mem whole) {
  const std::lock_guard lock(families().mutex);
  if (family_) return;
  auto& by_whole = families().by_whole;
  if (!by_whole.contains(whole)) by_whole.emplace(whole, Family{.whole = retained(whole)});
  family_ = &by_whole.at(whole);
  ++family_->shares;
}

void SubBuffers::set_wrapped(cl_mem sub_buffer, const backend::Span& span) {
  wrapped_ = retained(sub_buffer);
  wrapped_span_ = span;
}

void SubBuffers::make_room() {
  // A launch on NVIDIA's driver slows as its buffer's sub-buffers grow in number.
  constexpr size_t max_kept = 256;
  std::vector<Owned<cl_mem>> outlasting;
  std::unique_lock lock(families().mutex);
  if (family_->by_age.size() + family_->once_wrapped.size() < max_kept &&
      family_->last_launches.size() < max_kept) {
    return;
  }
  lock.unlock();
  for (const auto& [queue, launch] : family_->last_launches) {
    const cl_event event = launch.get();
    check(cl.clWaitForEvents(1, &event), "pass a view");
  }
  lock.lock();
  family_->destroy_sub_buffers();
  outlasting.swap(family_->once_wrapped);
}

cl_mem SubBuffers::get(cl_mem whole, const backend::Span& span) {
  if (wrapped_ && span == wrapped_span_) return wrapped_.get();
  const std::lock_guard lock(families().mutex);
  const std::pair key(span.first, span.last);
  auto& by_span = family_->by_span;
  if (const auto kept = by_span.find(key); kept != by_span.end()) return kept->second;
  const cl_buffer_region region{span.first, span.size()};
  Owned<cl_mem> made(create("pass a view", cl.clCreateSubBuffer, whole, cl_mem_flags{0},
                            cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &region));
  return by_span[key] = family_->by_age.emplace_back(std::move(made)).get();
}

void SubBuffers::note_launch(cl_command_queue queue, std::shared_ptr<_cl_event> launch) {
  family_->last_launches[queue] = std::move(launch);
}

}  // namespace kerna::opencl
