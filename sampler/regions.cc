#include "sampler/regions.h"

#include "sampler/thread.h"

namespace ov::sampler {

RegionIndex::Item* RegionIndex::item_of(std::uint64_t key) {
  std::uint32_t number = bucket_of(key).load(std::memory_order_acquire);
  while (number != 0 && items_[number - 1].key != key) number = items_[number - 1].next;
  return number != 0 ? &items_[number - 1] : nullptr;
}

RegionRecord* RegionIndex::find(Thread& thread, std::uint64_t address, bool nested,
                                ConstructFinder find_construct) {
  Process& process = *thread.process;
  const Phase phase = process.segment.header().phase.load(std::memory_order_relaxed);
  const std::uint64_t key = address << 3 | (static_cast<std::uint64_t>(phase) & 3) << 1 | (nested ? 1 : 0);
  if (const Item* const item = item_of(key)) {
    const Target target = item->target.load(std::memory_order_acquire);
    if (process.unwinder.modules().is_loaded(target.load)) return &process.segment.regions()[target.record];
  } else if (is_full_.load(std::memory_order_relaxed)) {
    process.segment.count(Loss::regions_full);
    return nullptr;
  }
  return add(thread, key, address, phase, nested, find_construct);
}

RegionRecord* RegionIndex::add(Thread& thread, std::uint64_t key, std::uint64_t address, Phase phase,
                               bool nested, ConstructFinder find_construct) {
  Segment& segment = thread.process->segment;
  ModuleTable& modules = thread.process->unwinder.modules();
  const SignalsBlocked blocked;
  std::optional<LoadedModule> module;
  thread.on_work_stack(blocked, [&] {
    if (find_construct != nullptr) address = find_construct(address);
    module = modules.find(address, segment);
  });
  if (!module) return nullptr;
  const CodeLocation location = module->location(ContextKind::region, address);

  const Mutex::Held held(mutex_, blocked);
  RegionRecord* const records = segment.regions();
  Item* item = item_of(key);
  // The construct has a record already if another thread came first, or if its library was loaded before.
  std::uint32_t number = item != nullptr || modules.has_unloaded() ? 0 : record_count_;
  while (number < record_count_ && (records[number].location != location || records[number].phase != phase ||
                                    records[number].nested != nested)) {
    ++number;
  }
  if (number == segment.geometry().regions || (item == nullptr && item_count_ == capacity)) {
    is_full_ = true;
    segment.count(Loss::regions_full);
    return nullptr;
  }
  if (number == record_count_) {
    records[number].location = location;
    records[number].phase = phase;
    records[number].nested = nested;
    segment.header().regions_used.store(++record_count_, std::memory_order_release);
  }
  const bool is_new = item == nullptr;
  if (is_new) {
    item = &items_[item_count_++];
    item->key = key;
    item->next = bucket_of(key);
  }
  item->target.store({number, module->load}, std::memory_order_release);
  if (is_new) bucket_of(key).store(item_count_, std::memory_order_release);
  return &records[number];
}

Region* next_region(Thread& thread) {
  const int depth = thread.team.is_current() ? thread.team.region->depth + 1 : 0;
  if (depth >= Region::max_depth) {
    thread.process->segment.count(Loss::regions_too_deep);
    return nullptr;
  }
  // A region that was left by longjmp or by an exception is still open.
  if (thread.regions[depth].run.load(std::memory_order_relaxed) % 2 != 0) return nullptr;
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

bool open_region(Thread& thread, Region& region, std::uint64_t address, ConstructFinder find_construct) {
  region.record = thread.process->regions.find(thread, address, region.depth > 0, find_construct);
  if (region.record == nullptr) return false;
  thread.stack.follow(region.registers.at[arch::sp]);
  region.outer = region.depth > 0 ? thread.team : Membership{};
  region.team_size = 1;
  region.named_regions = thread.region_frames.size();
  region.named_regions_key = thread.region_frames.key();
  thread.walk.python.open_region(*thread.process);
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
  const Segment& segment = thread.process->segment;
  const Nanos time = now(), paused = segment.header().pauses.total(time), end = time - paused;
  if (StepRow* const steps = region.depth == 0 ? thread.steps.row_of(segment, StepRow::Anchor::openmp_region,
                                                                     &record - segment.regions())
                                               : nullptr) {
    StepTimers::pass(*steps, time, paused, thread.slot->facts.serial);
  }
  if (end <= region.start) return;
  record.count.fetch_add(1, std::memory_order_relaxed);
  record.wall.fetch_add(end - region.start, std::memory_order_release);
  record.team_wall.fetch_add((end - region.start) * region.team_size, std::memory_order_release);
  if (region.team_size > record.max_team.load(std::memory_order_relaxed)) record.max_team = region.team_size;
}

}  // namespace ov::sampler
