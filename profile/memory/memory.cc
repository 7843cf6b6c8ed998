#include "profile/memory/memory.h"

#include <algorithm>
#include <bit>

namespace ov::profile {

void thin_out(Table<MemoryReading>& readings, std::size_t most) {
  if (readings.size() <= most) return;
  const Micros slice = std::bit_ceil(readings.back().time / (most * 3 / 4) + 1);
  std::size_t kept = 0;
  for (MemoryReading reading : readings) {
    if (kept > 0 && readings[kept - 1].time / slice == reading.time / slice) {
      const MemoryReading& earlier = readings[--kept];
      reading.lowest = std::min(reading.lowest, earlier.lowest);
      reading.highest = std::max(reading.highest, earlier.highest);
      reading.host = std::max(reading.host, earlier.host);
    }
    readings[kept++] = reading;
  }
  readings.resize(kept);
}

void Memory::add(Memory checkpoint) {
  for (const MemoryReading& reading : checkpoint.readings) {
    if (readings.empty() || reading.time >= readings.back().time) readings.push_back(reading);
  }
  thin_out(readings, most_readings);
  if (checkpoint.peak) peak = std::move(checkpoint.peak);
  if (checkpoint.limit) limit = checkpoint.limit;
}

bool Memory::is_valid(std::size_t contexts) const {
  // As a time or a size, this is far above any real one, and low enough that no sum overflows.
  constexpr std::uint64_t most = std::uint64_t{1} << 50;
  const auto valid_reading = [](const MemoryReading& reading) {
    return std::max({reading.time, reading.highest, reading.mapped, reading.host}) < most &&
           reading.lowest <= reading.resident && reading.resident <= reading.highest;
  };
  if (!std::ranges::all_of(readings, valid_reading) ||
      !std::ranges::is_sorted(readings, {}, &MemoryReading::time))
    return false;
  if (limit && std::max(limit->bytes, limit->host_bytes) >= most) return false;
  if (!peak) return true;
  std::uint64_t left = peak->bytes;
  for (const MemoryHolder& holder : peak->holders) {
    if (holder.context >= contexts || holder.bytes > left || holder.early_bytes > holder.bytes ||
        holder.late_bytes > holder.bytes - holder.early_bytes) {
      return false;
    }
    left -= holder.bytes;
  }
  return std::max(peak->time, peak->bytes) < most;
}

}  // namespace ov::profile
