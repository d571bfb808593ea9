#include "emulator/races/detector.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "emulator/emulator.hpp"
#include "emulator/races/happens_before.hpp"
#include "emulator/races/shadow.hpp"
#include "support/error.hpp"

namespace kerna::races {
namespace {

using ptx::Space;

constexpr unsigned never = 64;
constexpr uint64_t no_page = 1;
constexpr Time max_time = UINT32_MAX >> kind_bits;

Stamp kind_of(const ptx::Probe& probe) {
  const Stamp kind = probe.touch == ptx::TOUCH_READ ? Stamp{0} : writes;
  if (probe.order == ptx::Order::weak) return kind;
  return kind | strong | (probe.scope == ptx::Scope::block ? narrow : Stamp{0}) |
         (probe.observes ? observes : Stamp{0});
}

Time time_of(Stamp stamp) { return stamp >> kind_bits; }

// From an earlier access to the thread at hand.
enum Distance { ordered, in_warp, in_block, in_grid };

// In a word of a page's bits.
uint32_t bits_at(uint64_t at, uint64_t bytes) { return ~0U >> (32 - bytes) << at % 32; }

// A bit for each element of a vector that the compiler loads only to make the load wider.
uint32_t find_ignored(const ptx::Probe& probe) {
  const uint32_t heeded = probe.used | probe.copied;
  return heeded == 0 ? 0 : bits_at(0, probe.bytes / probe.element_bytes) & ~heeded;
}

// A probe, and what it last met.
struct Site {
  explicit Site(const ptx::Probe& of)
      : probe(&of),
        kind(kind_of(of)),
        bytes(of.bytes),
        bits(bytes == 0 ? 0 : bits_at(0, bytes)),
        ignored(find_ignored(of)),
        shift(static_cast<unsigned>(std::countr_zero(ignored != 0 ? of.element_bytes : bytes))),
        quick_shift(kind & strong || ignored != 0 ? never : shift) {}

  const ptx::Probe* probe;
  Stamp kind;
  uint32_t bytes;
  uint32_t bits;  // one for each of those
  uint32_t ignored;
  unsigned shift;        // that gives the size of the largest cells that it can use
  unsigned quick_shift;  // of the cells with which it may take the quick path
  Stamp stamp = 0;
  uint64_t page_start = no_page;
  Page* page = nullptr;
};

class RaceDetector : public Detector {
 public:
  RaceDetector(Subject subject, std::vector<opencl::UnwrittenArray> unwritten)
      : Detector{{reinterpret_cast<uintptr_t>(&on_probe),
                  reinterpret_cast<uintptr_t>(&hook<&RaceDetector::tell>)}},
        subject_(std::move(subject)),
        unwritten_(std::move(unwritten)),
        order_(header().block[0] * header().block[1] * header().block[2], now_) {
    for (const ptx::Probe& probe : subject_.needs.probes) sites_.emplace_back(probe);
  }

 private:
  // A time stands for one probe in one block, between two ticks.
  struct Moment {
    uint32_t block;
    uint32_t site;
  };

  // No exception can pass through a kernel.
  template <auto member>
  [[gnu::noinline]] static void hook(Detector* detector, uint64_t a, uint64_t b,
                                     uint64_t c) noexcept {
    auto* const self = static_cast<RaceDetector*>(detector);
    try {
      (self->*member)(a, b, c);
    } catch (const std::exception& error) {
      self->give_up(error);
    }
  }

  const ptx::LaunchHeader& header() const { return subject_.header; }

  [[gnu::cold]] void give_up(const std::exception& error) {
    pages_ = {};
    halt();
    opencl::post_stop(header().reports,
                      text("{} was stopped, since its races cannot be checked: {}",
                           subject_.signature, error.what()));
  }

  // The kernel ends at its next look at the claims. Until then, nothing more is checked.
  void halt() {
    claims_->is_stopped = 1;
    is_halted_ = true;
    quick_from_ = UINT32_MAX;
  }

  void report(const Finding& finding) {
    opencl::post_stop(header().reports, describe(finding, subject_));
    halt();
  }

  void tell(uint64_t event, uint64_t a, uint64_t b) {
    if (event == ptx::EVENT_FINISH) return finish();
    if (is_halted_) return;
    follow(event, a, b);
    if (event != ptx::EVENT_START && event != ptx::EVENT_END_BLOCK) note_tick();
  }

  void follow(uint64_t event, uint64_t a, uint64_t b) {
    const auto first = static_cast<uint32_t>(a);
    const auto second = static_cast<uint32_t>(b);
    switch (event) {
      case ptx::EVENT_START: claims_ = reinterpret_cast<ptx::Claims*>(a); return;
      case ptx::EVENT_RUN_BLOCK: return run_block(first, b);
      case ptx::EVENT_END_BLOCK: return end_block();
      case ptx::EVENT_SYNC_BLOCK: return order_.sync_block();
      case ptx::EVENT_ARRIVE: return order_.arrive(first, second);
      case ptx::EVENT_PASS: return order_.pass(first, second);
      case ptx::EVENT_SYNC_LANES: return order_.sync_lanes(first, second, true);
      case ptx::EVENT_EXCHANGE: return order_.sync_lanes(first, second, false);
      case ptx::EVENT_RENEW: return renew(a, b);
      default:  // It may well have stopped because of what it read.
        if (unwritten_read_) report(*unwritten_read_);
    }
  }

  void run_block(uint32_t index, uint64_t own) {
    order_.run_block(index);
    shared_ = own + subject_.shared_offset;
    frames_ = own + header().frames_offset;
    own_ = {own, own + header().worker_bytes};
    frame_user_ = UINT32_MAX;
  }

  // A read of what is unwritten may yet turn out to race with the write that was meant for it,
  // which is the better report. So it waits until no such write can come.
  void end_block() {
    if (unwritten_read_ && unwritten_read_->space != Space::global &&
        unwritten_read_->access.block == order_.block())
      return report(*unwritten_read_);
    order_.end_block();
    drop_pages({shared_, own_.last});
  }

  void finish() {
    const std::unique_ptr<RaceDetector> self(this);
    try {
      if (unwritten_read_ && !is_halted_) report(*unwritten_read_);
      pages_.for_each([&](uint64_t start, const Page& page) {
        if (const auto* array = unwritten_array(start)) array->write_page(start, page.written);
      });
    } catch (const std::exception& error) {
      give_up(error);
    }
  }

  // Memory that malloc hands out has no past.
  void renew(uint64_t first, uint64_t bytes) {
    for (uint64_t at = first; first != 0 && at < first + bytes; at += 8) {
      Page& page = page_at(at);
      page.written[at % page_bytes / 32] |= bits_at(at, 8);
      if (page.space > Space::shared) continue;
      if (!page.has_cells_for(3)) page.make_cells_for(3);
      std::ranges::fill(page.cells(at, 8), Cell{});
    }
  }

  void drop_pages(const backend::Span& span) {
    for (uint64_t at = span.first; at < span.last; at += page_bytes) pages_[at].reset();
    for (Site* site : std::exchange(sites_in_own_, {})) site->page_start = no_page;
  }

  const opencl::UnwrittenArray* unwritten_array(uint64_t at) const {
    const auto next = std::ranges::upper_bound(unwritten_, at, {},
                                               [](const auto& array) { return array.span.first; });
    return next != unwritten_.begin() && at < next[-1].span.last ? &next[-1] : nullptr;
  }

  Page& page_at(uint64_t at) {
    std::unique_ptr<Page>& page = pages_[at];
    if (!page) {
      page = std::make_unique<Page>();
      open(*page, at - at % page_bytes);
    }
    return *page;
  }

  void open(Page& page, uint64_t start) const {
    if (own_.first <= start && start < own_.last) {
      page.space = start >= frames_   ? Space::local
                   : start >= shared_ ? Space::shared
                                      : Space::parameter;
      if (page.space == Space::shared ||
          (page.space == Space::local && subject_.needs.probes_frames))
        return;
    } else if (const auto* array = unwritten_array(start)) {
      return array->read_page(start, page.written);
    }
    page.written.fill(~0U);
  }

  void find_page(Site& site, uint64_t at) {
    Page& page = page_at(at);
    if (page.space <= Space::shared && !page.has_cells_for(site.shift))
      page.make_cells_for(site.shift);
    const bool is_listed = site.page_start != no_page && site.page->space != Space::global;
    if (page.space != Space::global && !is_listed) sites_in_own_.push_back(&site);
    site.page = &page;
    site.page_start = at - at % page_bytes;
  }

  void renew_stamp(Site& site) {
    if (now_ == max_time) {
      fail(KERNA_ERROR_UNSUPPORTED, "its threads synchronise too often. Try a smaller problem.");
    }
    moments_.push_back({order_.block(), static_cast<uint32_t>(&site - sites_.data())});
    site.stamp = now_++ << kind_bits | site.kind;
  }

  // Nearly every call ends here, so it must stay a leaf with little to save.
  [[gnu::flatten, gnu::hot]] static void on_probe(Detector* detector, uint64_t index,
                                                  uint64_t thread, uint64_t at) noexcept {
    auto* const self = static_cast<RaceDetector*>(detector);
    if (!self->probe_quickly(self->sites_[index], static_cast<uint32_t>(thread), at))
      hook<&RaceDetector::probe>(detector, index, thread, at);
  }

  // Does the work of probe() for a plain access to one cell, where barriers alone show the order.
  [[gnu::always_inline]] bool probe_quickly(const Site& site, uint32_t thread, uint64_t at) {
    if (at - at % page_bytes != site.page_start || site.stamp < quick_from_) return false;
    Page& page = *site.page;
    if (!page.has_cells_of(site.quick_shift)) return false;
    uint32_t& written = page.written[at % page_bytes / 32];
    const uint32_t bits = site.bits << at % 32;
    Cell& cell = page.cells(at, site.bytes)[0];
    const Stamp start = order_.block_start() << kind_bits;
    const Stamp block_sync = order_.block_sync() << kind_bits;
    const auto distance = [&](unsigned slot) __attribute__((always_inline)) {
      const Stamp stamp = cell.stamps[slot];
      if (stamp < start) return stamp == 0 ? ordered : in_grid;
      if (stamp < block_sync) return ordered;
      const uint32_t apart = cell.thread(slot) ^ thread;
      if (apart >= 32) return in_block;
      return apart == 0 || time_of(stamp) < order_.warp_sync(thread) ? ordered : in_warp;
    };
    if (distance(Cell::written) != ordered) return false;
    if (site.kind == writes) {
      if (distance(Cell::furthest) != ordered || distance(Cell::latest) != ordered) return false;
      written |= bits;
      cell = {{site.stamp}, thread};
      return true;
    }
    if ((written & bits) != bits ||
        (cell.stamps[Cell::furthest] | cell.stamps[Cell::latest]) & strong)
      return false;
    if (distance(Cell::latest) > distance(Cell::furthest))
      cell.set(Cell::furthest, cell.stamps[Cell::latest], cell.thread(Cell::latest));
    cell.set(Cell::latest, site.stamp, thread);
    return true;
  }

  void probe(uint64_t index, uint64_t thread_index, uint64_t at) {
    if (is_halted_) return;
    Site& site = sites_[index];
    const auto thread = static_cast<uint32_t>(thread_index);
    if (site.bytes == 0) {
      order_.fence(thread, site.probe->scope);
      return note_tick();
    }
    if (at - at % page_bytes != site.page_start) find_page(site, at);
    if (site.page->space > Space::shared) return use_own(site, thread, at);
    if (time_of(site.stamp) < order_.last_tick()) renew_stamp(site);
    if (probe_quickly(site, thread, at)) return;
    note_bytes(site, thread, at);
    if (site.kind & observes) order_.observe(thread, *site.probe, at);
    has_flags_ |= site.kind & observes;
    uint64_t byte = at;
    for (Cell& cell : site.page->cells(at, site.bytes)) {
      if (site.ignored == 0 || !(site.ignored >> ((byte - at) >> site.shift) & 1))
        access(cell, site, thread, byte);
      byte += site.page->cell_bytes();
    }
    if (site.kind & strong && site.kind & writes) {
      order_.publish(thread, *site.probe, at, site.page->space == Space::shared);
      note_tick();
    }
  }

  // The times of a block that has been resumed are mixed with those of others.
  void note_tick() {
    const bool is_quick = !is_halted_ && order_.block_start() == order_.last_switch();
    quick_from_ = is_quick ? order_.last_tick() << kind_bits : UINT32_MAX;
  }

  // No other thread can reach a frame, but threads that never wait use the same one in turn.
  void use_own(Site& site, uint32_t thread, uint64_t at) {
    if (!subject_.needs.probes_frames) return;
    if (std::exchange(frame_user_, thread) != thread && subject_.shares_frame) {
      drop_pages({frames_, own_.last});
      find_page(site, at);
    }
    note_bytes(site, thread, at);
  }

  void note_bytes(const Site& site, uint32_t thread, uint64_t at) {
    uint32_t& written = site.page->written[at % page_bytes / 32];
    const uint32_t bits = bits_at(at, site.bytes);
    if ((written & bits) == bits) return;
    if ((site.probe->used | site.probe->copied) != 0) judge_read(site, thread, at, written);
    if (site.kind & writes) written |= bits;
  }

  // An element counts as written if any of its bytes is, since the rest may be padding. Padding may
  // be copied on its own too, and then lies beside a member.
  void judge_read(const Site& site, uint32_t thread, uint64_t at, uint32_t written) {
    const ptx::Probe& probe = *site.probe;
    // CUB's merges and exchanges load whole tiles, however little is in them.
    if (probe.is_in_library && site.page->space != Space::global) return;
    const bool is_local = site.page->space == Space::local;
    const auto is_unwritten = [&](uint64_t within, uint64_t bytes) {
      return (written & bits_at(within - within % bytes, bytes)) == 0;
    };
    // A debug build copies whole objects among its locals, and an empty one as a byte.
    const bool may_be_padding =
        probe.has_neighbours || (is_local && (probe.bytes == 1 || !probe.leaves_frame));
    for (uint32_t i = 0; i * probe.element_bytes < probe.bytes && !unwritten_read_; ++i) {
      const uint64_t element = at + uint64_t{i} * probe.element_bytes;
      const bool is_wrong =
          probe.used >> i & 1
              ? is_unwritten(element, probe.element_bytes)
              : probe.copied >> i & 1 && !(is_local && may_be_padding) &&
                    is_unwritten(at, may_be_padding ? std::max(probe.bytes, 8U) : probe.bytes);
      if (is_wrong) unwritten_read_ = finding_at(site, thread, element);
    }
  }

  Finding finding_at(const Site& site, uint32_t thread, uint64_t at) const {
    const Space space = site.page->space;
    return {
        space, space == Space::shared ? at - shared_ : at, {site.probe, order_.block(), thread}};
  }

  Distance distance(const Cell& cell, unsigned slot, Stamp kind, uint32_t thread) const {
    const Stamp stamp = cell.stamps[slot];
    if (stamp == 0) return ordered;
    const Epoch earlier{moments_[time_of(stamp)].block, cell.thread(slot), time_of(stamp)};
    if (order_.is_ordered(earlier, !(stamp & writes), thread, kind & strong)) return ordered;
    if (earlier.block != order_.block()) return in_grid;
    return (earlier.thread ^ thread) < 32 ? in_warp : in_block;
  }

  static bool conflict(Stamp a, Stamp b, Distance distance) {
    return distance != ordered && (a | b) & writes &&
           (!(a & b & strong) || (distance == in_grid && (a | b) & narrow));
  }

  void access(Cell& cell, const Site& site, uint32_t thread, uint64_t at) {
    if (is_halted_) return;
    std::array<Distance, 3> distances{};
    for (unsigned slot = 0; slot < 3; ++slot)
      distances[slot] = distance(cell, slot, site.kind, thread);

    // A strong write comes before all that follows a read of it, with no fence. So the thread that
    // finds a counter full may reset it.
    const Stamp latest = cell.stamps[Cell::latest];
    const bool has_seen =
        latest & observes && (distances[Cell::latest] == ordered || !(latest & writes));
    for (unsigned slot = 0; slot < 3; ++slot) {
      const Stamp stamp = cell.stamps[slot];
      if (!conflict(stamp, site.kind, distances[slot])) continue;
      // In cooperative groups, all of a warp's lanes store its one result.
      if (site.probe->is_in_library && distances[slot] == in_warp && stamp == site.stamp) continue;
      if (!has_seen || slot == Cell::latest || site.kind & strong ||
          (stamp & (strong | writes)) != (strong | writes))
        return report_race(cell, slot, site, thread, at);
      cell.stamps[slot] = 0;
      distances[slot] = ordered;
    }
    if (site.kind == writes) {
      cell = {{site.stamp}, thread};
      return;
    }

    const auto worth = [&](unsigned slot) {
      const Stamp stamp = cell.stamps[slot];
      const bool differs = stamp != 0 && (stamp ^ site.kind) & (strong | writes | narrow);
      const bool is_only_write = stamp & writes && site.kind & strong && !(site.kind & writes);
      return 8 * is_only_write + 2 * distances[slot] + differs;
    };
    const unsigned kept =
        worth(Cell::latest) > worth(Cell::furthest) ? Cell::latest : Cell::furthest;
    const unsigned lost = Cell::latest + Cell::furthest - kept;
    if (cell.stamps[Cell::written] == 0 && cell.stamps[lost] & writes && !(site.kind & writes))
      cell.set(Cell::written, cell.stamps[lost], cell.thread(lost));
    cell.set(Cell::furthest, cell.stamps[kept], cell.thread(kept));
    cell.set(Cell::latest, site.stamp, thread);
  }

  [[gnu::cold]] void report_race(const Cell& cell, unsigned slot, const Site& site, uint32_t thread,
                                 uint64_t at) {
    Finding finding = finding_at(site, thread, at);
    const Moment& moment = moments_[time_of(cell.stamps[slot])];
    finding.earlier = {sites_[moment.site].probe, moment.block, cell.thread(slot)};
    finding.has_flags = has_flags_;
    report(finding);
  }

  bool is_halted_ = false;
  Stamp quick_from_ = UINT32_MAX;  // a site with an older stamp takes the slow path
  Time now_ = 1;
  std::vector<Site> sites_;
  std::vector<Moment> moments_{1};
  const Subject subject_;
  const std::vector<opencl::UnwrittenArray> unwritten_;
  HappensBefore order_;
  PageTable pages_;
  std::vector<Site*> sites_in_own_;  // whose page is in `own_`
  volatile ptx::Claims* claims_ = nullptr;
  backend::Span own_;  // the scratch memory of the present block, with these two in it
  uint64_t shared_ = 0;
  uint64_t frames_ = 0;
  uint32_t frame_user_ = 0;
  bool has_flags_ = false;
  std::optional<Finding> unwritten_read_;  // the first
};

}  // namespace

void Detector::Deleter::operator()(Detector* detector) const {
  delete static_cast<RaceDetector*>(detector);
}

OwnedDetector create_detector(Subject subject, std::vector<opencl::UnwrittenArray> unwritten) {
  return {new RaceDetector(std::move(subject), std::move(unwritten)), {}};
}

}  // namespace kerna::races
