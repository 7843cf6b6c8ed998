#include "sampler/instances/named_regions.h"

#include <cstring>
#include <utility>

#include "sampler/names/table.h"

namespace ov::sampler {
namespace {

// Of the text, not of its address: a program may build each name in the same buffer.
[[gnu::always_inline]] inline std::uint64_t key_of(std::string_view name) {
  const auto word_at = [&](std::size_t offset, auto word) -> std::uint64_t {
    std::memcpy(&word, name.data() + offset, sizeof word);
    return word;
  };
  const std::size_t size = name.size();
  std::uint64_t key = mix(size), last = 0;
  for (std::size_t offset = 0; offset + 8 < size; offset += 8)
    key = hash_word(key, word_at(offset, std::uint64_t{}));
  if (size >= 8) {
    last = word_at(size - 8, std::uint64_t{});
  } else if (size >= 4) {
    last = word_at(0, std::uint32_t{}) << 32 | word_at(size - 4, std::uint32_t{});
  } else {
    for (const unsigned char letter : name) last = last << 8 | letter;
  }
  return hash_word(key, last) | 1;
}

}  // namespace

// Mapped at a thread's first named region, and kept with its Thread for the threads after it.
class NamedRegions {
 public:
  [[gnu::always_inline]] void begin(Thread& thread, const Caller& caller, std::string_view text) {
    const CallSites::Access access(sites_, thread);
    Name* const name = access ? find_or_add(thread, text) : nullptr;
    if (name == nullptr) [[unlikely]] {
      if (access) ++untimed_, last_untimed_ = nullptr;
      return;
    }
    if (name->open > 0 || size_ == max_open) [[unlikely]] {
      if (!admit_nested(thread, *name)) return;
    }
    Open& open = open_[size_++];
    open = {.name = name,
            .index = name->begun++,
            .untimed_before = untimed_,
            .frame = no_frame,
            .is_outermost = name->open++ == 0};
    RegionFrames& frames = thread.region_frames;
    if (open.is_outermost && frames.size() < RegionFrames::capacity) {
      const CallSites::Lookup site = sites_.find(thread, caller);
      name->begin_node = site.is_known ? site.node : learn_within_budget(thread, caller, site.key, *name);
      open.frame = frames.size();
      frames.push(name->record, name->begin_node);
    }
    open.start = now();
    open.since = thread.process->segment.header().pauses.clock(open.start);
    if (!open.is_outermost) return;
    NamedRegionRow& row = *name->row;
    row.open_start = open.start;
    row.open_index = open.index;
    row.thread = thread.slot->facts.serial;
    row.open_since = open.since;
  }

  [[gnu::always_inline]] void end(Thread& thread, std::string_view text) {
    const Moment moment = read_moment(thread);
    const CallSites::Access access(sites_, thread);
    if (!access) return;
    const Open* const top = size_ > 0 ? &open_[size_ - 1] : nullptr;
    const bool is_usual = top != nullptr && untimed_ <= top->untimed_before &&
                          (text.data() == nullptr || key_of(text) == top->name->key);
    if (is_usual) [[likely]]
      return close(thread, size_ - 1, moment);
    end_other(thread, text, moment);
  }

  void end_all(Thread& thread) {
    const Moment moment = read_moment(thread);
    while (size_ > 0) abandon(thread, size_ - 1, moment);
    untimed_ = 0;
    for (std::uint32_t index = 0; index < name_count_; ++index)
      names_[index].begun = names_[index].untimed = 0;
  }

 private:
  static constexpr std::uint32_t max_names = 4096;
  static constexpr std::uint32_t max_open = 4096;
  // A region that is never ended looks like endless recursion, and must leave room for the others.
  static constexpr std::uint32_t max_recursion = 256;
  static constexpr std::uint32_t longest_name = 1024;
  static constexpr std::uint32_t no_frame = ~std::uint32_t{0};

  struct Moment {
    Nanos time, clock;  // The second is by Pauses::clock.
  };
  struct Name {
    std::uint64_t key;
    NamedRegionRow* row;
    std::uint64_t begun;
    std::uint64_t untimed;  // Open instances that are not in `open_`.
    std::uint32_t record, open;
    std::uint32_t begin_node;  // That of its last begin.
    bool lacks_ends;           // An instance that outlasted its outer region was never ended.
  };
  struct Open {
    Name* name;
    std::uint64_t index;
    std::uint64_t untimed_before;  // Any more than these were begun inside it.
    Nanos start, since;
    Moment outer_end;     // When a region around it ended, if one has.
    std::uint32_t frame;  // Its position in RegionFrames.
    bool is_outermost;
  };

  static Moment read_moment(const Thread& thread) {
    const Nanos time = now();
    return {time, thread.process->segment.header().pauses.clock(time)};
  }

  [[gnu::always_inline]] Name* find_or_add(Thread& thread, std::string_view text) {
    const std::uint64_t key = key_of(text);
    Name* const* const known = by_key_.find(key);
    return known != nullptr ? *known : add(thread.process->segment, key, text);
  }

  // The last slot goes to all further names, as from a program that puts the step's number in each.
  [[gnu::noinline]] Name* add(Segment& segment, std::uint64_t key, std::string_view text) {
    if (name_count_ == max_names) return &names_[max_names - 1];
    if (name_count_ == max_names - 1) key = key_of(text = "[other regions]");
    if (text.empty()) text = "[no name]";
    std::uint32_t record = find_name(segment, key);
    if (record == 0) {
      const std::uint32_t size = std::min<std::size_t>(text.size(), longest_name);
      const NewName name = reserve_name(segment, {.kind = NamedFrameKind::named_region, .name_bytes = size});
      if (name.bytes != nullptr) std::memcpy(name.bytes, text.data(), size);
      record = publish_name(segment, name, key);
    }
    NamedRegionRow* const row =
        record != 0 ? take_row(segment.named_region_rows(), segment.header().named_region_rows_used,
                               segment.geometry().named_region_rows)
                    : nullptr;
    Name** const entry = row != nullptr ? by_key_.find_or_add(key) : nullptr;
    if (entry == nullptr) {
      segment.count(Loss::named_regions_full);
      return nullptr;
    }
    row->name = record;
    names_[name_count_] = {.key = key, .row = row, .record = record};
    return *entry = &names_[name_count_++];
  }

  // In recursive code nearly every begin has a new call path. Any recent one places the region well enough.
  [[gnu::noinline]] std::uint32_t learn_within_budget(Thread& thread, const Caller& caller, std::uint64_t key,
                                                      const Name& name) {
    constexpr Nanos time_per_path = 2'000'000, paths_at_once = 256;
    const Nanos time = now();
    if (name.begin_node != 0 && paths_paid_until_ > time + paths_at_once * time_per_path)
      return name.begin_node;
    paths_paid_until_ = std::max(paths_paid_until_, time) + (name.begin_node != 0 ? time_per_path : 0);
    return sites_.learn(thread, caller, key);
  }

  // False if the new instance is only counted.
  [[gnu::noinline]] bool admit_nested(Thread& thread, Name& name) {
    for (std::uint32_t position = size_; position-- > 0 && name.open > 0;) {
      if (open_[position].name != &name) continue;
      if (open_[position].outer_end.time == 0) break;
      name.lacks_ends = true;
      abandon(thread, position, {});
    }
    if (name.open < max_recursion && size_ < max_open) return true;
    ++name.begun, ++name.untimed, ++untimed_, ++name.row->untimed_calls;
    last_untimed_ = &name;
    return false;
  }

  [[gnu::noinline]] void end_other(Thread& thread, std::string_view text, Moment moment) {
    // With no name, this is reached only if the innermost instance is untimed, or there is none.
    const bool is_unnamed = text.data() == nullptr;
    Name* const name =
        is_unnamed && untimed_ > 0 ? last_untimed_ : find_or_add(thread, is_unnamed ? "" : text);
    if (untimed_ > 0 && (is_unnamed || name == nullptr || name->untimed > 0)) {
      if (name != nullptr && name->untimed > 0) --name->untimed;
      --untimed_;
      return;
    }
    if (name == nullptr) return;
    if (name->open == 0) {
      ++name->row->ill_matched;
      return;
    }
    // A region inside this one may overlap it, or have lost its end. Which it is shows later.
    std::uint32_t position = size_ - 1;
    for (; open_[position].name != name; --position) {
      Open& inner = open_[position];
      if (inner.outer_end.time != 0) continue;
      inner.outer_end = moment;
      ++inner.name->row->ill_matched;
      if (inner.name->lacks_ends) close(thread, position, moment);
    }
    untimed_ = std::min(untimed_, open_[position].untimed_before);
    close(thread, position, moment);
  }

  // Closes an instance whose end never came.
  void abandon(Thread& thread, std::uint32_t position, Moment moment) {
    const Open& open = open_[position];
    const bool is_counted = open.outer_end.time != 0;
    if (!is_counted) ++open.name->row->ill_matched;
    close(thread, position, is_counted ? open.outer_end : moment);
  }

  [[gnu::always_inline]] void close(Thread& thread, std::uint32_t position, Moment end) {
    const Open& open = open_[position];
    NamedRegionRow& row = *open.name->row;
    if (open.is_outermost) row.open_since = 0;
    --open.name->open;
    // One that lay wholly in a pause is left out.
    if (end.clock > open.since || end.time == open.start) {
      const Nanos duration = std::max<Nanos>(end.clock - open.since, 1);
      row.least = row.calls == 0 ? duration : std::min(row.least, duration);
      row.time += duration;
      if (!open.is_outermost) row.recursive_time += duration;
      ++row.calls;
      if (duration > row.slowest.shortest) [[unlikely]]
        row.slowest.replace_shortest({duration, open.start, end.time, open.index, thread.slot->facts.serial});
    }
    if (position + 1 != size_) [[unlikely]]
      return erase(thread, position);
    if (open.frame != no_frame) thread.region_frames.pop();
    --size_;
  }

  [[gnu::noinline]] void erase(Thread& thread, std::uint32_t position) {
    const SignalsBlocked blocked;
    const std::uint32_t frame = open_[position].frame;
    if (frame != no_frame) thread.region_frames.erase(frame);
    for (--size_; position < size_; ++position) {
      Open& moved = open_[position] = open_[position + 1];
      if (frame != no_frame && moved.frame != no_frame) --moved.frame;
    }
  }

  std::uint32_t size_, name_count_;
  std::uint64_t untimed_;  // Of all names, and of those that found no room.
  Nanos paths_paid_until_;
  Name* last_untimed_;
  WordMap<Name*> by_key_;
  CallSites sites_;
  Open open_[max_open];  // The outermost first.
  Name names_[max_names];
};

namespace {

[[gnu::always_inline]] inline NamedRegions* regions_of(Thread& thread) {
  if (thread.named_regions == nullptr) [[unlikely]] {
    thread.named_regions = reinterpret_cast<NamedRegions*>(map_private(sizeof(NamedRegions)));
    if (thread.named_regions == nullptr) thread.process->segment.count(Loss::named_regions_full);
  }
  return thread.named_regions;
}

}  // namespace

void begin_named_region(Thread& thread, const Caller& caller, std::string_view name) {
  if (NamedRegions* const regions = regions_of(thread)) regions->begin(thread, caller, name);
}

void end_named_region(Thread& thread, std::string_view name) {
  if (NamedRegions* const regions = regions_of(thread)) regions->end(thread, name);
}

void end_all_named_regions(Thread& thread) {
  if (thread.named_regions != nullptr) thread.named_regions->end_all(thread);
}

}  // namespace ov::sampler
