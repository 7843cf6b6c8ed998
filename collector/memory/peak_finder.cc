#include "collector/memory/peak_finder.h"

#include <algorithm>
#include <bit>

namespace ov::collector {
namespace {

using Extent = sampler::memory::TouchRecord::Extent;

constexpr std::uint64_t most_touched_bytes = std::uint64_t{1} << 46;
constexpr std::uint64_t highest_address = std::uint64_t{1} << 57;
constexpr std::size_t most_waiting_records = 8192;
constexpr std::size_t most_unlocated_parts = 4096;
// Sizes that differ by less than this share count as the same.
constexpr double same_size = 0.02;
// Marks that claim this share more than is resident include some whose memory was freed.
constexpr double overclaimed = 0.1;
constexpr std::uint64_t least_moved_bytes = 4 << 20;

bool exceeds(std::uint64_t a, std::uint64_t b, double share) {
  return static_cast<double>(a) > static_cast<double>(b) * (1 + share);
}

std::uint64_t surplus(std::uint64_t a, std::uint64_t b) {
  return a - std::min(a, b);
}

std::uint64_t bytes_of(const std::vector<Touched>& parts, const auto& is_wanted) {
  std::uint64_t bytes = 0;
  for (const Touched& part : parts) bytes += std::invoke(is_wanted, part) ? part.bytes : 0;
  return bytes;
}

constexpr auto any_part = [](const Touched&) { return true; };
constexpr auto is_private = [](const Touched& part) { return !part.is_file; };

// Scales some of the parts down, if they add up to more than `most`.
void fit_within(std::vector<Touched>& parts, std::uint64_t most, const auto& is_wanted) {
  const std::uint64_t bytes = bytes_of(parts, is_wanted);
  for (Touched& part : parts) {
    if (bytes > most && std::invoke(is_wanted, part))
      part.bytes = static_cast<std::uint64_t>(__uint128_t{part.bytes} * most / bytes);
  }
}

}  // namespace

bool PeakFinder::add(const sampler::memory::TouchRecord& record, profile::Micros time) {
  if (record.extent > Extent::unknown || record.bytes == 0 || record.address >= highest_address ||
      std::max(record.bytes, record.peak_bytes) >= most_touched_bytes) {
    return false;
  }
  if (before_records_ == 0) before_records_ = surplus(record.peak_bytes, record.is_reused ? 0 : record.bytes);
  ++records_;
  waiting_.push_back({record, time});
  if (waiting_.size() >= most_waiting_records) update();
  return true;
}

void PeakFinder::add_unlocated(const Touched& touched) {
  // Eight steps to each doubling of the time.
  const int dropped_bits = std::max(static_cast<int>(std::bit_width(touched.time)), 4) - 4;
  const std::pair key(touched.node, touched.time >> dropped_bits << dropped_bits);
  if (const auto known = unlocated_.find(key); known != unlocated_.end()) {
    known->second.bytes = std::min(known->second.bytes + touched.bytes, most_touched_bytes);
  } else if (unlocated_.size() < most_unlocated_parts) {
    unlocated_[key] = touched;
  }
}

void PeakFinder::replay(std::size_t count) {
  for (const auto& [record, time] : std::span(waiting_).first(count)) {
    const Touched touched{.node = record.node,
                          .cpu = record.cpu,
                          .time = time,
                          .bytes = record.bytes,
                          .is_reused = record.is_reused != 0};
    // What is handed out again counts as freed and then touched anew.
    ever_touched_[record.node] += record.bytes;
    if (record.extent == Extent::around) marks_.add_sample(record.address, touched);
    if (record.extent == Extent::exact) marks_.add_range(record.address, touched);
    if (record.extent == Extent::unknown) add_unlocated(touched);
  }
  waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(count));
}

void PeakFinder::replay_to_peak() {
  std::size_t until = 0;
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    if (waiting_[i].record.peak_bytes <= highest_) continue;
    highest_ = waiting_[i].record.peak_bytes;
    highest_at_ = std::max(highest_at_, waiting_[i].time);
    until = i + 1;
  }
  // Each thread's records are in order, but one thread's come after another's.
  if (!std::ranges::is_sorted(waiting_, {}, &Logged::time)) {
    std::ranges::stable_sort(waiting_, {}, &Logged::time);
    if (until > 0)
      until = std::ranges::upper_bound(waiting_, highest_at_, {}, &Logged::time) - waiting_.begin();
  }
  replay(until);
}

bool PeakFinder::has_outgrown_count() const {
  return records_ > 0 && exceeds(highest_, peak_.bytes, same_size);
}

void PeakFinder::update() {
  replay_to_peak();
  if (has_outgrown_count()) count(highest_at_, false);
  replay(waiting_.size());
}

void PeakFinder::update(const MemoryUsage& usage, const Survey& survey) {
  const bool is_steady = !exceeds(usage.resident, usage_.resident, same_size);
  const bool has_shrunk = exceeds(usage_.resident, usage.resident, same_size);
  const bool has_changed = !waiting_.empty() || !is_steady || has_shrunk;
  usage_ = usage;
  replay_to_peak();
  if (exceeds(usage.peak, highest_, same_size)) highest_at_ = usage.time;
  highest_ = std::max(highest_, usage.peak);
  const bool is_at_peak = !exceeds(highest_, usage.resident, 2 * same_size);
  if (!is_at_peak && has_outgrown_count()) count(highest_at_, false);
  replay(waiting_.size());
  if (records_ == 0) return;
  if (is_steady) keep_unlocated_within(surplus(usage.resident, usage.in_files));

  // A process that is still growing, and whose marks add up, would need a survey again in a moment.
  const bool improves_peak = is_at_peak && is_steady && (!is_peak_surveyed_ || has_outgrown_count());
  const bool is_surveyed = survey &&
                           (improves_peak || (has_changed && exceeds(bytes_of(marks_.estimate(), any_part),
                                                                     usage.resident, overclaimed))) &&
                           run_survey(survey);
  if (is_at_peak && (has_outgrown_count() || (is_surveyed && !is_peak_surveyed_)))
    count(has_outgrown_count() ? usage.time : peak_.time, is_surveyed);
}

// Returns how much is kept.
std::uint64_t PeakFinder::keep_unlocated_within(std::uint64_t most) {
  std::vector<Touched> unlocated;
  for (const auto& [key, part] : std::exchange(unlocated_, {})) unlocated.push_back(part);
  fit_within(unlocated, most, any_part);
  for (const Touched& part : unlocated) {
    if (part.bytes > 0) add_unlocated(part);
  }
  return bytes_of(unlocated, any_part);
}

// The private memory that no mark holds.
std::uint64_t PeakFinder::unexplained_bytes(std::uint64_t resident) const {
  return surplus(surplus(resident, usage_.in_files), bytes_of(marks_.estimate(), is_private));
}

bool PeakFinder::run_survey(const Survey& survey) {
  PageMarks surveyed = marks_;
  std::optional<std::vector<Touched>> gone = survey(surveyed);
  if (!gone) return false;
  marks_ = std::move(surveyed);

  // Memory with no address can't be surveyed, but it can't be more than what the marks leave.
  std::uint64_t room = unexplained_bytes(usage_.resident);
  room -= keep_unlocated_within(room);
  // Marks that vanish while their memory stays were moved, as by realloc.
  const std::uint64_t moved = std::min(surplus(room, unexplained_at_survey_), bytes_of(*gone, is_private));
  if (moved >= least_moved_bytes && 2 * moved >= bytes_of(*gone, is_private)) {
    fit_within(*gone, moved, is_private);
    for (const Touched& part : *gone) {
      if (is_private(part)) add_unlocated(part);
    }
    room -= moved;
  }
  unexplained_at_survey_ = room;
  return true;
}

// A call path holds at least what it ever touched, less all that the process has freed. Its marks can show
// less, if realloc moved its pages and their old addresses were used again.
std::vector<Touched> PeakFinder::lost_parts(const std::vector<Touched>& parts, profile::Micros time) const {
  std::uint64_t all = before_records_;
  for (const auto& [node, bytes] : ever_touched_) all += bytes;
  const std::uint64_t freed = surplus(all, highest_);
  // Once much has been freed, that difference is mostly the error of sampling.
  if (freed > 2 * highest_) return {};
  std::map<std::uint32_t, std::uint64_t> placed;
  for (const Touched& part : parts) placed[part.node] += part.bytes;
  std::vector<Touched> lost;
  for (const auto& [node, bytes] : ever_touched_) {
    const std::uint64_t missing = surplus(bytes, freed + placed[node]);
    // When they were touched is unknown, so they count as late, which is no sign of a leak.
    if (missing >= least_moved_bytes) lost.push_back({node, profile::none, time, missing});
  }
  return lost;
}

void PeakFinder::count(profile::Micros time, bool is_surveyed) {
  std::vector<Touched> parts = marks_.estimate();
  const std::uint64_t private_bytes = surplus(highest_, usage_.in_files);
  // With stale marks this count would be worse than the last, if that was of nearly the same peak.
  if (!is_surveyed && is_peak_surveyed_ && exceeds(bytes_of(parts, any_part), highest_, 2 * overclaimed) &&
      !exceeds(highest_, peak_.bytes, overclaimed)) {
    return;
  }
  const auto is_certain = [](const Touched& part) { return !part.is_file && !part.may_be_zeros; };
  fit_within(parts, surplus(private_bytes, bytes_of(parts, is_certain)), &Touched::may_be_zeros);
  // What the marks leave goes to four kinds of guess, the best first.
  const auto add_within_rest = [&](std::vector<Touched> more, std::uint64_t kept = 0) {
    fit_within(more, surplus(private_bytes, kept + bytes_of(parts, is_private)), any_part);
    std::ranges::copy_if(more, std::back_inserter(parts), &Touched::bytes);
  };
  std::vector<Touched> unlocated, gaps, unsampled;
  for (const auto& [key, part] : unlocated_) unlocated.push_back(part);
  for (const Touched& part : parts) {
    if (!is_surveyed && is_certain(part)) gaps.emplace_back(part).bytes = part.possible_bytes;
    if (!is_surveyed && part.is_sparse) unsampled.push_back(part);
  }
  add_within_rest(std::move(unlocated));
  add_within_rest(lost_parts(parts, time));
  add_within_rest(std::move(gaps));
  add_within_rest(std::move(unsampled), surplus(before_records_, usage_.in_files));
  fit_within(parts, highest_, any_part);
  peak_ = {time, highest_, std::move(parts)};
  is_peak_surveyed_ = is_surveyed;
  is_peak_new_ = true;
}

std::optional<Peak> PeakFinder::take_peak() {
  if (!std::exchange(is_peak_new_, false)) return std::nullopt;
  return Peak{peak_.time, peak_.bytes, std::exchange(peak_.parts, {})};
}

}  // namespace ov::collector
