// A thread's log: a ring of typed records in shared memory, which the thread writes and the collector reads.
//
// A record is one word that gives its kind, length and time, and then its bytes, padded to whole words. A
// record may leave out its end, which then reads as zeros.
#pragma once

#include <concepts>
#include <cstring>
#include <optional>

#include "sampler/records.h"

namespace ov::sampler {

struct RecordHeader {
  RecordKind kind;
  std::uint16_t words;    // Not counting this one.
  std::uint32_t time_ms;  // Since Header::start.
};

// Only its own thread may write, with signals blocked.
class LogWriter {
 public:
  struct Part {
    const void* start;
    std::size_t words;
  };

  void attach(Slot* slot, const Geometry& geometry, Nanos process_start) {
    slot_ = slot;
    capacity_ = geometry.log_words;
    process_start_ = process_start;
  }

  // False if there is no room. Some is always kept for the thread's last record.
  template <class Record>
  bool append(const Record& record, Nanos time, std::size_t size = sizeof(Record)) {
    const char* const bytes = reinterpret_cast<const char*>(&record);
    if (size % 8 == 0) return append_parts(Record::kind, time, Part{bytes, size / 8});
    std::uint64_t last = 0;
    std::memcpy(&last, bytes + size - size % 8, size % 8);
    return append_parts(Record::kind, time, Part{bytes, size / 8}, Part{&last, 1});
  }

  // The same for a record whose parts lie in several places.
  bool append_parts(RecordKind kind, Nanos time, std::same_as<Part> auto... parts) {
    const RecordHeader header{kind, static_cast<std::uint16_t>((parts.words + ...)),
                              static_cast<std::uint32_t>((time - process_start_) / 1'000'000)};
    const std::size_t kept = kind == RecordKind::thread_end ? 0 : 1 + words_of(sizeof(ThreadEndRecord));
    if (used() + 1 + header.words + kept > capacity_) return false;
    std::size_t at = put(head_ % capacity_, {&header, 1});
    ((at = put(at, parts)), ...);
    head_ += 1 + header.words;
    slot_->head.store(head_, std::memory_order_release);
    return true;
  }

  bool is_half_full() const { return 2 * used() > capacity_; }
  bool is_nearly_full() const { return 8 * used() > 7 * capacity_; }

  // The room for the next record, and for this many bytes more.
  void prefetch(std::size_t more) const {
    constexpr std::size_t line_words = 8;
    __builtin_prefetch(&slot_->tail);
    const std::size_t first = head_ % capacity_;
    for (std::size_t at = first; at <= first + more / 8 && at < capacity_; at += line_words)
      __builtin_prefetch(slot_->log() + at, 1);
  }

 private:
  static constexpr std::uint16_t words_of(std::size_t size) { return (size + 7) / 8; }

  // The empty statements keep the compiler from calling memcpy instead.
  [[gnu::always_inline]] static void copy(std::uint64_t* to, const char* from, std::size_t words) {
    for (; words >= 4; words -= 4, to += 4, from += 32) {
      __builtin_memcpy(to, from, 32);
      asm volatile("");
    }
    for (; words > 0; --words, ++to, from += 8) {
      __builtin_memcpy(to, from, 8);
      asm volatile("");
    }
  }

  // Returns the place after the part.
  [[gnu::always_inline]] std::size_t put(std::size_t at, Part part) {
    if (at + part.words >= capacity_) return put_around_end(at, part);
    copy(slot_->log() + at, static_cast<const char*>(part.start), part.words);
    return at + part.words;
  }

  [[gnu::noinline, gnu::cold]] std::size_t put_around_end(std::size_t at, Part part) {
    const char* const from = static_cast<const char*>(part.start);
    const std::size_t to_end = capacity_ - at;
    copy(slot_->log() + at, from, to_end);
    copy(slot_->log(), from + 8 * to_end, part.words - to_end);
    return part.words - to_end;
  }

  // The program may have overwritten the tail.
  std::uint64_t used() const {
    return std::min<std::uint64_t>(head_ - slot_->tail.load(std::memory_order_acquire), capacity_);
  }

  Slot* slot_;
  std::uint64_t head_;
  std::uint32_t capacity_;
  Nanos process_start_;
};

// One record, still in the ring.
struct LoggedRecord : RecordHeader {
  template <class Record>
  Record as() const {
    Record record{};
    for (std::size_t done = 0; done < std::min<std::size_t>(sizeof record, std::size_t{8} * words);
         done += 8) {
      std::memcpy(reinterpret_cast<char*>(&record) + done, &ring[(start + done / 8) % capacity],
                  std::min<std::size_t>(8, sizeof record - done));
    }
    return record;
  }

  const std::uint64_t* ring;
  std::uint64_t start, capacity;
};

// The collector's side. It trusts nothing in the slot.
class LogReader {
 public:
  // Calls `visit(LoggedRecord)` for each new record. Returns how many words were waiting, or nothing if the
  // log had been overwritten, in which case the rest of it is skipped.
  template <class Visit>
  std::optional<std::uint64_t> drain(Slot& slot, std::uint64_t capacity, Visit visit) {
    const std::uint64_t head = slot.head.load(std::memory_order_acquire);
    const std::uint64_t waiting = head - tail_;
    while (waiting <= capacity && tail_ != head) {
      const auto header = __builtin_bit_cast(RecordHeader, slot.log()[tail_ % capacity]);
      if (header.words >= head - tail_) break;
      visit(LoggedRecord{header, slot.log(), tail_ + 1, capacity});
      tail_ += 1 + header.words;
    }
    const bool is_intact = tail_ == head;
    slot.tail.store(tail_ = head, std::memory_order_release);
    return is_intact ? std::optional(waiting) : std::nullopt;
  }

 private:
  std::uint64_t tail_ = 0;
};

}  // namespace ov::sampler
