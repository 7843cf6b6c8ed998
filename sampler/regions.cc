#include "sampler/regions.h"

#include "sampler/thread.h"

namespace ov::sampler {

RegionRecord* RegionIndex::find(Thread& thread, std::uint64_t address, bool nested) {
  const Phase phase = thread.process->segment.header().phase.load(std::memory_order_relaxed);
  const std::uint64_t key = address << 3 | (static_cast<std::uint64_t>(phase) & 3) << 1 | (nested ? 1 : 0);
  for (std::uint32_t index = (mix(key) >> 32) % capacity;; index = (index + 1) % capacity) {
    const std::uint64_t found = items_[index].key.load(std::memory_order_acquire);
    if (found == key) return items_[index].record;
    if (found == 0) return add(thread, key, address, phase, nested);
  }
}

RegionRecord* RegionIndex::add(Thread& thread, std::uint64_t key, std::uint64_t address, Phase phase,
                               bool nested) {
  Segment& segment = thread.process->segment;
  const std::uint32_t limit = std::min(capacity / 2, segment.geometry().regions);
  if (size_ >= limit) {
    segment.count(Loss::regions_full);
    return nullptr;
  }
  const SignalsBlocked blocked;
  Frame frame;
  thread.on_work_stack(blocked,
                       [&] { frame = thread.process->unwinder.frame_at(address, segment, blocked); });
  if (frame.place.module() == CodeLocation::no_module) return nullptr;

  const Mutex::Held held(mutex_, blocked);
  std::uint32_t index = (mix(key) >> 32) % capacity;
  while (items_[index].key != 0 && items_[index].key != key) index = (index + 1) % capacity;
  if (items_[index].key == key) return items_[index].record;
  if (size_ >= limit) return nullptr;
  RegionRecord& record = segment.regions()[size_++];
  record.place = {ContextKind::region, frame.place.module(), frame.place.address()};
  record.phase = phase;
  record.nested = nested;
  segment.header().regions_used.store(size_, std::memory_order_release);
  items_[index].record = &record;
  items_[index].key.store(key, std::memory_order_release);
  return &record;
}

Region* next_region(Thread& thread) {
  const int depth = thread.team.is_current() ? thread.team.region->depth + 1 : 0;
  if (depth >= Region::max_depth || thread.regions[depth].run.load(std::memory_order_relaxed) % 2 != 0) {
    return nullptr;
  }
  Region& region = thread.regions[depth];
  if (region.opener == nullptr) {
    region.opener = &thread;
    region.depth = depth;
  }
  return &region;
}

bool climb_to_opener(Thread& thread, Region& region, const arch::Registers& here,
                     std::uint64_t return_address) {
  Process& process = *thread.process;
  thread.stack.follow(here.at[arch::sp]);
  const auto climb = [&](const SignalsBlocked* blocked) {
    region.registers = here;
    return process.unwinder.climb_to(return_address, region.registers, thread.stack, process.segment,
                                     blocked);
  };
  if (climb(nullptr)) return true;
  const SignalsBlocked blocked;
  bool climbed = false;
  thread.on_work_stack(blocked, [&] { climbed = climb(&blocked); });
  return climbed;
}

bool open_region(Thread& thread, Region& region, std::uint64_t address) {
  region.record = thread.process->regions.find(thread, address, region.depth > 0);
  if (region.record == nullptr) return false;
  thread.stack.follow(region.registers.at[arch::sp]);
  region.outer = region.depth > 0 ? thread.team : Membership{};
  region.team_size = 1;
  region.start = thread.process->segment.header().pauses.clock(now());
  const std::uint32_t run = region.run.load(std::memory_order_relaxed) + 1;
  region.run.store(run, std::memory_order_release);
  thread.set_team({&region, run});
  return true;
}

void join_region(Thread& thread, Ticket ticket, int number, int team_size) {
  Region& region = *ticket.region();
  thread.set_team({&region, ticket.run()});
  if (region.opener == &thread) {
    region.team_size = team_size;
    region.record->open_since.store(region.start, std::memory_order_relaxed);
    region.record->open_team.store(team_size, std::memory_order_release);
  }
  ThreadFacts& facts = thread.slot->facts;
  facts.in_openmp = true;
  if (region.depth == 0) facts.omp_thread = number;
}

void close_region(Thread& thread, Region& region) {
  if (region.run.load(std::memory_order_relaxed) % 2 == 0) return;
  thread.set_team(region.outer);
  region.run.store((region.run.load(std::memory_order_relaxed) + 1) % Region::run_count,
                   std::memory_order_release);
  RegionRecord& record = *region.record;
  record.open_team.store(0, std::memory_order_relaxed);
  const Nanos end = thread.process->segment.header().pauses.clock(now());
  if (end <= region.start) return;
  record.count.fetch_add(1, std::memory_order_relaxed);
  record.wall.fetch_add(end - region.start, std::memory_order_release);
  record.team_wall.fetch_add((end - region.start) * region.team_size, std::memory_order_release);
  if (region.team_size > record.max_team.load(std::memory_order_relaxed)) record.max_team = region.team_size;
}

}  // namespace ov::sampler
