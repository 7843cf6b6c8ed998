#include "collector/memory/page_marks.h"

#include <algorithm>
#include <array>
#include <random>

#include "sampler/memory/records.h"

namespace ov::collector {
namespace {

// By this much, one call path's marks must die more often than another's for it to count as short-lived.
constexpr double clearly_more_removed = 0.25;
constexpr std::uint64_t doubted_marks = 3;  // So that one or two deaths prove nothing.
// In multiples of the bytes that a sample stands for: how far from its mark a page may be, where an array is
// used only in parts; and the most that one mark may hold.
constexpr std::uint64_t farthest_page = 16;
constexpr std::uint64_t most_held = 4;
// A fault may map this much at once: the pages around it in a file, or a small huge page.
constexpr std::uint64_t fault_around_bytes = 64 << 10;
constexpr std::uint64_t most_range_pieces = 64;

// How many of the bytes in a range are resident pages like `own`. A long range is only sampled.
std::uint64_t resident_bytes(const PageSource& source, std::uint64_t start, std::uint64_t bytes, Page own) {
  constexpr std::uint64_t most_reads = 6;
  std::array<Page, 128> buffer;
  const std::uint64_t length = (bytes + page_bytes() - 1) / page_bytes();
  const std::uint64_t step = std::max<std::uint64_t>(buffer.size(), length / most_reads + 1);
  std::uint64_t seen = 0, resident = 0;
  for (std::uint64_t first = (step - buffer.size()) / 2; first < length; first += step) {
    const auto pages = std::span(buffer).first(std::min<std::uint64_t>(buffer.size(), length - first));
    source.read(start + first * page_bytes(), pages);
    seen += pages.size();
    resident += std::ranges::count_if(
        pages, [&](Page page) { return page.is_resident() && page.is_file() == own.is_file(); });
  }
  return seen == 0 ? 0 : bytes * resident / seen;
}

}  // namespace

void PageMarks::add_sample(std::uint64_t address, const Touched& touched) {
  add(address & ~(page_bytes() - 1), {touched});
}

// In pieces, since a part of it may be freed.
void PageMarks::add_range(std::uint64_t address, Touched touched) {
  const std::uint64_t pieces =
      std::clamp<std::uint64_t>(touched.bytes / sampler::memory::huge_page_bytes, 1, most_range_pieces);
  touched.bytes /= pieces;
  for (std::uint64_t piece = 0; piece < pieces; ++piece)
    add(address + piece * touched.bytes + touched.bytes / 2, {touched, true});
}

double PageMarks::removed_share(std::uint32_t node) const {
  const auto fate = fates_.find(node);
  if (fate == fates_.end()) return 0;
  return static_cast<double>(fate->second.removed) / static_cast<double>(fate->second.marks + doubted_marks);
}

bool PageMarks::is_sparse(const Mark& mark) const {
  return fates_.at(mark.node).is_sparse && removed_share(mark.node) < clearly_more_removed;
}

PageMarks::Marks::iterator PageMarks::remove(Marks::iterator mark, bool is_evidence) {
  Fate& fate = fates_.at(mark->second.node);
  is_evidence ? ++fate.removed : --fate.marks;
  if (is_evidence) fate.last_removed = std::max(fate.last_removed, mark->second.serial);
  return marks_.erase(mark);
}

void PageMarks::add(std::uint64_t address, Mark mark) {
  mark.serial = ++serial_;
  Fate& fate = fates_[mark.node];
  const bool is_rising = address > std::exchange(fate.last_address, address);
  if (std::exchange(fate.is_rising, is_rising) != is_rising) fate.turned_at = serial_;
  const double own_share = removed_share(mark.node);
  const std::uint64_t reach = mark.is_exact ? mark.bytes / 2 : mark.bytes * 3 / 2;
  for (auto near = marks_.lower_bound(address - std::min(address, reach));
       near != marks_.end() && near->first <= address + reach;) {
    Mark& earlier = near->second;
    const std::uint64_t distance = std::max(address, near->first) - std::min(address, near->first);
    const double lead = earlier.node == mark.node ? 0 : removed_share(earlier.node) - own_share;
    bool is_stale = mark.is_exact || distance == 0 || lead > clearly_more_removed;
    if (mark.is_reused) {
      is_stale = mark.is_exact || (earlier.is_reused ? 2 * distance : distance) <= mark.bytes;
    } else if (lead >= -clearly_more_removed && !earlier.is_reused) {
      is_stale = is_stale || 2 * distance <= mark.bytes;
    } else if (distance <= mark.bytes) {
      (address < near->first ? earlier.is_passed_below : earlier.is_passed_above) = true;
      is_stale = is_stale || (earlier.is_passed_below && earlier.is_passed_above);
    }
    fate.is_sparse = fate.is_sparse || (!mark.is_reused && lead > 2 * clearly_more_removed);
    const bool is_reuse = mark.is_exact || distance == 0 || fate.turned_at > earlier.serial;
    near = is_stale ? remove(near, earlier.node == mark.node && 2 * earlier.bytes >= mark.bytes && is_reuse)
                    : std::next(near);
  }
  marks_[address] = mark;
  ++fate.marks;
  if (marks_.size() > most_marks) thin_out();
}

// Merges the smallest neighbours in pairs. Each is kept with a chance that follows its size, so that no call
// path gains on average.
void PageMarks::thin_out() {
  std::minstd_rand random(fates_.size() + marks_.begin()->first / page_bytes());
  for (std::uint64_t most = 2 * page_bytes(); marks_.size() > most_marks * 3 / 4; most *= 2) {
    for (auto low = marks_.begin(); low != marks_.end() && std::next(low) != marks_.end(); ++low) {
      const auto high = std::next(low);
      const Mark a = low->second, b = high->second;
      if (a.bytes + b.bytes > most || (high->first - low->first) / farthest_page > most) continue;
      const bool keeps_low =
          std::uniform_int_distribution<std::uint64_t>(1, a.bytes + b.bytes)(random) <= a.bytes;
      marks_.erase(keeps_low ? high : low);
      if (!keeps_low) low = high;
      low->second.bytes = a.bytes + b.bytes;
      low->second.is_exact = false;
      low->second.found_bytes.reset();
      if (a.found_bytes && b.found_bytes) low->second.found_bytes = *a.found_bytes + *b.found_bytes;
    }
  }
}

std::uint64_t PageMarks::most_bytes(const Mark& mark) const {
  return mark.bytes * (is_sparse(mark) ? farthest_page : most_held);
}

PageMarks::Cell PageMarks::cell_of(Marks::const_iterator mark) const {
  const auto& [address, own] = *mark;
  Cell cell;
  const std::uint64_t farthest = own.is_exact ? own.bytes / 2 : farthest_page * own.bytes;
  const auto side = [&, at = address, bytes = own.bytes](Marks::const_iterator neighbour) {
    if (neighbour == marks_.end()) {
      cell.likely_bytes += bytes / 2;
      cell.enclosed_bytes += bytes / 2;
      return farthest;
    }
    const Mark& other = neighbour->second;
    const std::uint64_t gap = std::max(at, neighbour->first) - std::min(at, neighbour->first);
    // The gap is divided as the two sizes are, but a range ends where it is known to.
    auto part = other.is_exact
                    ? gap - std::min(gap, other.bytes / 2)
                    : static_cast<std::uint64_t>(static_cast<double>(gap) * static_cast<double>(bytes) /
                                                 static_cast<double>(bytes + other.bytes));
    if (is_sparse(mark->second) && !is_sparse(other))
      part = std::max(part, gap - std::min(gap, other.bytes / 2));
    if (is_sparse(other) && !is_sparse(mark->second)) part = std::min(part, bytes / 2);
    const std::uint64_t own_part = mark->second.is_exact ? farthest : std::min(part, farthest);
    cell.likely_bytes += own_part < bytes ? own_part : bytes / 2;
    cell.enclosed_bytes += own_part < most_bytes(mark->second) ? own_part : bytes / 2;
    return own_part;
  };
  cell.below = std::min(address, side(mark == marks_.begin() ? marks_.end() : std::prev(mark)));
  cell.above = side(std::next(mark));
  return cell;
}

Touched PageMarks::held_by(Marks::const_iterator mark) const {
  const Cell cell = cell_of(mark);
  Touched held = mark->second;
  const std::optional<std::uint64_t>& found = mark->second.found_bytes;
  held.bytes = found ? std::min(*found, cell.below + cell.above) : cell.likely_bytes;
  held.is_sparse = is_sparse(mark->second);
  held.possible_bytes = cell.enclosed_bytes - std::min(cell.enclosed_bytes, held.bytes);
  return held;
}

bool PageMarks::is_left_over(Marks::const_iterator mark) const {
  const Mark& own = mark->second;
  const auto is_of_same_sweep = [&](Marks::const_iterator other) {
    return other != marks_.end() && other->second.node == own.node &&
           std::max(own.serial, other->second.serial) - std::min(own.serial, other->second.serial) == 1;
  };
  return !own.is_exact && removed_share(own.node) > 2 * clearly_more_removed &&
         own.serial < fates_.at(own.node).last_removed && !is_of_same_sweep(std::next(mark)) &&
         (mark == marks_.begin() || !is_of_same_sweep(std::prev(mark)));
}

// `held` is parallel to the marks.
void PageMarks::reassign_left_overs(std::vector<Touched>& held) const {
  std::vector<Marks::const_iterator> marks;
  for (auto mark = marks_.begin(); mark != marks_.end(); ++mark) marks.push_back(mark);
  const auto pass_on = [&](std::size_t from, std::size_t to) {
    const std::uint64_t gap = marks[std::max(from, to)]->first - marks[std::min(from, to)]->first;
    if (held[from].is_sparse && !held[to].is_sparse && gap / farthest_page <= marks[to]->second.bytes &&
        is_left_over(marks[to])) {
      held[to].node = held[from].node;
      held[to].is_sparse = true;
    }
  };
  for (std::size_t i = 1; i < marks.size(); ++i) pass_on(i - 1, i);
  for (std::size_t i = marks.size(); i > 1; --i) pass_on(i - 1, i - 2);
}

std::vector<Touched> PageMarks::estimate() const {
  std::vector<Touched> held;
  held.reserve(marks_.size());
  for (auto mark = marks_.begin(); mark != marks_.end(); ++mark) held.push_back(held_by(mark));
  reassign_left_overs(held);
  return held;
}

std::optional<std::vector<Touched>> PageMarks::survey(const PageSource& pages) {
  std::vector<Page> own_pages;
  const std::vector<Touched> before = estimate();
  std::vector<Touched> gone;
  auto held = before.begin();
  for (auto mark = marks_.begin(); mark != marks_.end(); ++held) {
    Page page;
    if (!pages.read(mark->first, {&page, 1})) return std::nullopt;
    if (page.is_resident() || page.is_swapped()) {
      own_pages.push_back(page);
      ++mark;
    } else {
      gone.push_back(*held);
      mark = remove(mark, true);
    }
  }
  auto page = own_pages.begin();
  for (auto mark = marks_.begin(); mark != marks_.end(); ++mark, ++page) {
    Mark& own = mark->second;
    const Cell cell = cell_of(mark);
    const std::uint64_t length = cell.below + cell.above;
    own.is_file = page->is_file();
    own.may_be_zeros = !page->is_file() && !page->is_exclusive();
    // Marks that are as close as their sizes say can have nothing but touched pages between them.
    const bool is_full = length <= own.bytes * 5 / 4;
    const std::uint64_t found = is_full ? (page->is_resident() ? length : 0)
                                        : resident_bytes(pages, mark->first - cell.below, cell.below, *page) +
                                              resident_bytes(pages, mark->first, cell.above, *page);
    own.found_bytes = std::min(found, std::max(most_bytes(own), fault_around_bytes));
  }
  return gone;
}

std::vector<std::uint64_t> PageMarks::addresses() const {
  std::vector<std::uint64_t> all;
  all.reserve(marks_.size());
  for (const auto& [address, mark] : marks_) all.push_back(address);
  return all;
}

void PageMarks::set_cpus(const std::vector<std::uint32_t>& cpus) {
  if (cpus.size() != marks_.size()) return;
  auto cpu = cpus.begin();
  for (auto& [address, mark] : marks_) mark.cpu = *cpu++;
}

}  // namespace ov::collector
