// A thread's log: a ring of typed records in shared memory, which the thread writes and the collector reads.
//
// A record is one word that gives its kind, length and time, and then its bytes, padded to whole words. A
// record may leave out its end, which then reads as zeros.
#pragma once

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
  void attach(Slot* slot, const Geometry& geometry, Nanos process_start) {
    slot_ = slot;
    capacity_ = geometry.log_words;
    process_start_ = process_start;
  }

  // False if there is no room. Some is always kept for the thread's last record.
  template <class Record>
  bool append(const Record& record, Nanos time, std::size_t size = sizeof(Record)) {
    const std::size_t kept =
        Record::kind == RecordKind::thread_end ? 0 : 1 + words_of(sizeof(ThreadEndRecord));
    if (used() + 1 + words_of(size) + kept > capacity_) return false;
    std::uint32_t at = head_ % capacity_;
    const auto put = [&](std::uint64_t word) {
      slot_->log()[at] = word;
      at = at + 1 == capacity_ ? 0 : at + 1;
    };
    put(__builtin_bit_cast(std::uint64_t,
                           RecordHeader{Record::kind, words_of(size),
                                        static_cast<std::uint32_t>((time - process_start_) / 1'000'000)}));
    const auto put_bytes = [&](std::size_t first, std::size_t count) {
      std::uint64_t word = 0;
      std::memcpy(&word, reinterpret_cast<const char*>(&record) + first, count);
      put(word);
    };
    // Only a copy of constant length becomes a single move.
    for (std::size_t done = 0; done + 8 <= size; done += 8) put_bytes(done, 8);
    if (size % 8 != 0) put_bytes(size - size % 8, size % 8);
    head_ += 1 + words_of(size);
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
