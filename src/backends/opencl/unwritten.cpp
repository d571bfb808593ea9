#include "backends/opencl/unwritten.hpp"

#include <algorithm>

namespace kerna::opencl {
namespace {

// An array that is written in more pieces counts as written.
constexpr size_t max_pieces = 1024;

}  // namespace

void UnwrittenArray::read_page(uint64_t start, Bits& written) const {
  for (const backend::Span& piece : written_) {
    const uint64_t last = std::min(piece.last, start + page_bytes);
    for (uint64_t at = std::max(piece.first, start); at < last;) {
      const uint64_t count = std::min(last - at, 32 - at % 32);
      written[(at - start) / 32] |= ~0U >> (32 - count) << at % 32;
      at += count;
    }
  }
  const std::lock_guard lock(pages_->mutex);
  const auto page = pages_->bits.find(start);
  if (page == pages_->bits.end()) return;
  for (size_t i = 0; i < written.size(); ++i) written[i] |= page->second[i];
}

void UnwrittenArray::write_page(uint64_t start, const Bits& written) const {
  const std::lock_guard lock(pages_->mutex);
  Bits& bits = pages_->bits[start];
  for (size_t i = 0; i < written.size(); ++i) bits[i] |= written[i];
}

UnwrittenMemory::Arrays::iterator UnwrittenMemory::find(uint64_t address) {
  auto array = arrays_.upper_bound(address);
  return array != arrays_.begin() && address < (--array)->second.span.last ? array : arrays_.end();
}

void UnwrittenMemory::add(const backend::Span& array) {
  const std::lock_guard lock(mutex_);
  arrays_.insert_or_assign(array.first, UnwrittenArray(array));
}

void UnwrittenMemory::remove(uint64_t array) {
  const std::lock_guard lock(mutex_);
  arrays_.erase(array);
}

void UnwrittenMemory::expose(uint64_t array) {
  const std::lock_guard lock(mutex_);
  if (const auto found = find(array); found != arrays_.end()) found->second.is_exposed_ = true;
}

void UnwrittenMemory::remove_exposed() {
  const std::lock_guard lock(mutex_);
  std::erase_if(arrays_, [](const auto& array) { return array.second.is_exposed_; });
}

void UnwrittenMemory::note_write(const backend::Span& span) {
  const std::lock_guard lock(mutex_);
  const auto array = find(span.first);
  if (array == arrays_.end()) return;
  std::vector<backend::Span>& pieces = array->second.written_;
  if (pieces.empty() || span.first > pieces.back().last || span.last < pieces.back().first) {
    pieces.push_back(span);
  }
  backend::Span& piece = pieces.back();
  piece = {std::min(piece.first, span.first), std::max(piece.last, span.last)};
  if (piece.covers(array->second.span) || pieces.size() > max_pieces) arrays_.erase(array);
}

void UnwrittenMemory::note_any_write(uint64_t address) {
  const std::lock_guard lock(mutex_);
  if (const auto array = find(address); array != arrays_.end()) arrays_.erase(array);
}

std::vector<UnwrittenArray> UnwrittenMemory::snapshot(bool has_exposed) {
  const std::lock_guard lock(mutex_);
  std::vector<UnwrittenArray> arrays;
  for (auto& [first, array] : arrays_) {
    if (!array.pages_) array.pages_ = std::make_shared<UnwrittenArray::Pages>();
    if (has_exposed || !array.is_exposed_) arrays.push_back(array);
  }
  return arrays;
}

}  // namespace kerna::opencl
