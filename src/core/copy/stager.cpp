#include "core/copy/stager.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "os/process.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

constexpr uint64_t kibibyte = 1024;
// The link idles between copies: it reaches 92% of its rate with 2 MiB, and 96% with this.
constexpr uint64_t max_chunk_bytes = 4096 * kibibyte;
// One huge page, so that no two threads fault on the same one.
constexpr uint64_t usual_chunk_bytes = 2048 * kibibyte;
// Below this, threads spend their time queueing for the driver's lock.
constexpr uint64_t min_chunk_bytes = 512 * kibibyte;
constexpr uint64_t min_upload_bytes = 4096 * kibibyte;
constexpr uint64_t min_download_bytes = 8192 * kibibyte;
// Enough to fill a PCIe 5 link.
constexpr unsigned max_lanes = 12;

uint64_t piece_bytes_for(Direction direction, uint64_t bytes, size_t lanes) {
  const uint64_t share = std::bit_floor(bytes / lanes);
  // Until a lane's first piece is staged the link waits, so large ones pay only in a long upload.
  // A download into new memory is a sixth slower with them.
  if (direction == Direction::up && share >= 8 * max_chunk_bytes) return max_chunk_bytes;
  return std::clamp(share, min_chunk_bytes, usual_chunk_bytes);
}

}  // namespace

// One copy. Lanes take pieces of it until none is left.
class Stager::Job {
 public:
  Job(Direction direction, backend::Place device, std::byte* host, uint64_t bytes, size_t lanes)
      : direction_(direction),
        device_(device),
        host_(host),
        bytes_(bytes),
        piece_bytes_(piece_bytes_for(direction, bytes, lanes)),
        skew_(reinterpret_cast<uintptr_t>(host) % piece_bytes_) {}

  uint64_t pieces() const { return bytes_ / piece_bytes_; }

  void work(Lane& lane) noexcept {
    try {
      direction_ == Direction::up ? upload(lane) : download(lane);
    } catch (...) {
      abandon(lane);
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  // A copy left pending would land in the middle of later work.
  static void abandon(Lane& lane) noexcept {
    for (const Chunk& chunk : lane) {
      try {
        chunk.queue->finish();
      } catch (const std::exception&) {
        // The first failure is the one to report.
      }
    }
  }

  // Pieces end on aligned host addresses. An empty one means that the job is done.
  backend::Span next_piece() {
    const uint64_t start = next_.fetch_add(piece_bytes_);
    return {std::min(std::max(start, skew_) - skew_, bytes_),
            std::min(start + piece_bytes_ - skew_, bytes_)};
  }

  void upload(Lane& lane) {
    size_t turn = 0;
    for (backend::Span piece = next_piece(); piece.size() != 0; piece = next_piece()) {
      const Chunk& chunk = lane[turn % 2];
      if (turn++ >= 2) chunk.queue->finish();
      std::memcpy(chunk.pinned->host, host_ + piece.first, piece.size());
      chunk.queue->write(device_ + piece.first, chunk.pinned->host, piece.size());
    }
    for (size_t used = 0; used < std::min<size_t>(turn, 2); ++used) lane[used].queue->finish();
  }

  void download(Lane& lane) {
    const auto request = [&](const Chunk& chunk) {
      const backend::Span piece = next_piece();
      if (piece.size() != 0) {
        chunk.queue->read(chunk.pinned->host, device_ + piece.first, piece.size());
      }
      return piece;
    };
    backend::Span piece = request(lane[0]);
    for (size_t turn = 0; piece.size() != 0; ++turn) {
      const Chunk& chunk = lane[turn % 2];
      chunk.queue->finish();
      const backend::Span following = request(lane[(turn + 1) % 2]);
      std::memcpy(host_ + piece.first, chunk.pinned->host, piece.size());
      piece = following;
    }
  }

  const Direction direction_;
  const backend::Place device_;
  std::byte* const host_;
  const uint64_t bytes_;
  const uint64_t piece_bytes_;
  const uint64_t skew_;
  std::atomic<uint64_t> next_ = 0;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

Stager::Stager(backend::Context& native)
    : native_(native), lanes_(std::min(usable_cores(), max_lanes)) {}

bool Stager::is_worthwhile(Direction direction, const std::byte* host, uint64_t bytes) const {
  const uint64_t least = direction == Direction::up ? min_upload_bytes : min_download_bytes;
  return bytes >= least && lanes_.size() > 1 && !native_.is_pinned(host);
}

bool Stager::copy(Direction direction, backend::Place device, std::byte* host, uint64_t bytes) {
  const std::lock_guard one_copy(one_copy_);
  if (!prepare(lanes_[0])) return false;
  Job job(direction, device, host, bytes, lanes_.size());
  const size_t wanted = std::min<uint64_t>(job.pieces(), lanes_.size()) - 1;
  try {
    for (; workers_ < wanted; ++workers_) {
      start_background_thread([this, lane = &lanes_[workers_ + 1]] { serve(*lane); });
    }
  } catch (const std::system_error&) {
    // Fewer threads are only slower.
  }

  std::unique_lock lock(mutex_);
  job_ = &job;
  vacancies_ = wanted;
  lock.unlock();
  work_offered_.notify_all();
  job.work(lanes_[0]);
  lock.lock();
  vacancies_ = 0;  // A worker that wakes late is not waited for.
  work_ended_.wait(lock, [&] { return busy_workers_ == 0; });
  job.rethrow_failure();
  return true;
}

bool Stager::prepare(Lane& lane) {
  try {
    for (Chunk& chunk : lane) {
      if (!chunk.queue) chunk.queue = native_.create_queue(false);
      if (chunk.pinned) continue;
      chunk.pinned = native_.allocate(max_chunk_bytes, KERNA_MEMORY_PINNED);
      pinned_bytes_ += max_chunk_bytes;
    }
  } catch (const std::exception&) {
    return false;
  }
  return true;
}

void Stager::serve(Lane& lane) {
  for (;;) {
    std::unique_lock lock(mutex_);
    work_offered_.wait(lock, [&] { return vacancies_ > 0; });
    --vacancies_;
    ++busy_workers_;
    Job& job = *job_;
    lock.unlock();
    if (prepare(lane)) job.work(lane);
    lock.lock();
    if (--busy_workers_ == 0) work_ended_.notify_one();
  }
}

}  // namespace kerna
