#include "collector/memory/host_memory.h"

#include <bit>

#include "collector/memory/shared_pages.h"

namespace ov::collector {
namespace {

// A process that ends sooner is not read. Each interval is this times a power of two, as the collector's
// other intervals are, so that one waking serves both.
constexpr Nanos shortest_memory_interval = 25 * millisecond;
constexpr Nanos longest_memory_interval = 1600 * millisecond;
// The interval is this part of a process's age if its memory changed in the latter half of that, else a half.
constexpr Nanos readings_in_age = 12;
constexpr std::uint64_t least_change = 2 << 20;

// The allowance grows by 0.2% of the time that passes, up to this. Surveys leave some for the other work.
constexpr std::int64_t full_allowance = 100 * millisecond;
constexpr std::int64_t allowance_kept_from_surveys = 10 * millisecond;
constexpr Nanos time_for_each_allowed = 500;

// A process asks for a round when it has grown by a quarter, from this size on.
constexpr std::uint64_t first_alarm = 24 << 20;
constexpr std::uint64_t least_surveyed_at_exit = 16 << 20;
// Shared pages are looked for again when this share of the total may have changed.
constexpr std::uint64_t sharing_change_divisor = 20;
// A killed process may need this long to give up a large memory.
constexpr Nanos longest_death = 10'000 * millisecond;

std::uint64_t difference(std::uint64_t a, std::uint64_t b) {
  return std::max(a, b) - std::min(a, b);
}

}  // namespace

void HostMemory::add(ProcessMonitor& monitor) {
  if (!monitor.identity().sampled && !monitor.identity().rank) return;
  watched_[monitor.pid()] = {&monitor};
  // A stream of short processes must not bring a round each.
  const Nanos interval = shortest_memory_interval * (allowance_at_ == 0 ? 1 : 4);
  const Nanos first_round = (now() + shortest_memory_interval) / interval * interval + interval;
  next_round_ = watched_.size() == 1 ? first_round : std::min(next_round_, first_round);
  monitor.view().header().memory_alarm = first_alarm;
  watched_[monitor.pid()].has_alarm = true;
}

std::int64_t HostMemory::allowance() {
  const Nanos time = now(), cpu = now(CLOCK_THREAD_CPUTIME_ID);
  const auto earned = static_cast<std::int64_t>((time - allowance_at_) / time_for_each_allowed);
  allowance_ = allowance_at_ == 0 ? full_allowance : std::min(allowance_ + earned, full_allowance);
  if (cpu_at_allowance_ != 0) allowance_ -= static_cast<std::int64_t>(cpu - cpu_at_allowance_);
  allowance_ = std::max(allowance_, -full_allowance);
  allowance_at_ = time;
  cpu_at_allowance_ = cpu;
  return allowance_;
}

bool HostMemory::read(Watched& watched) {
  // After exec, the memory is another program's.
  if (watched.monitor->view().header().life == sampler::Life::replacing || !watched.memory().read_usage())
    return false;
  if (watched.group == nullptr) {
    if (!limits_) limits_.emplace();
    watched.group = &limits_->group_of(read_proc_file(watched.memory().folder() + "cgroup"));
  }
  return true;
}

void HostMemory::update_peak(Watched& watched) {
  MemoryRecorder& memory = watched.memory();
  const PeakFinder::Survey survey = [&](PageMarks& marks) -> std::optional<std::vector<Touched>> {
    if (allowance() < allowance_kept_from_surveys) return std::nullopt;
    if (!nodes_) nodes_.emplace();
    last_surveyed_ = watched.monitor->pid();
    return memory.survey(marks, last_surveyed_, *nodes_);
  };
  watched.monitor->drain();
  memory.peaks().update(memory.usage(), allowance_ >= allowance_kept_from_surveys ? survey : nullptr);
}

void HostMemory::visit() {
  const Nanos time = now();
  const bool is_asked =
      std::ranges::any_of(watched_, [](const auto& entry) { return entry.second.has_rung(); });
  if (watched_.empty() || (time < next_round_ && !is_asked)) return;
  cpu_at_allowance_ = 0;
  const bool is_affordable = allowance() > 0;

  Nanos interval = longest_memory_interval;
  for (auto& [pid, watched] : watched_) {
    const Nanos age = time - std::min(time, watched.monitor->start());
    watched.is_read = (age >= shortest_memory_interval || watched.has_rung()) && read(watched);
    const MemoryUsage& usage = watched.memory().usage();
    MemoryUsage& before = watched.at_change;
    if (difference(before.resident, usage.resident) + difference(before.peak, usage.peak) >= least_change)
      before = usage;
    const bool is_changing = usage.time < 2 * before.time;
    if (is_affordable) interval = std::min(interval, age / (is_changing ? readings_in_age : 2));
  }
  if (is_affordable) find_sharing();
  update_host_limit();

  const std::uint64_t total = total_bytes();
  // From the one after the last that was surveyed, so that each has its turn.
  auto next = watched_.upper_bound(last_surveyed_);
  for (std::size_t visited = 0; visited < watched_.size(); ++visited, ++next) {
    if (next == watched_.end()) next = watched_.begin();
    Watched& watched = next->second;
    MemoryRecorder& memory = watched.memory();
    if (watched.is_read) {
      memory.add_reading(total);
      memory.set_limit(limit_of(watched));
      update_peak(watched);
    }
    watched.has_alarm = is_affordable && (watched.is_read || !watched.has_rung());
    watched.monitor->view().header().memory_alarm =
        watched.has_alarm ? std::max(first_alarm, memory.peaks().highest() / 4 * 5) : 0;
  }
  if (limits_ && time > kills_read_at_ + longest_death) {
    if (kills_read_at_ != 0) limits_->forget_old_kills();
    kills_read_at_ = time;
  }
  interval =
      shortest_memory_interval * std::bit_floor(std::max<Nanos>(interval / shortest_memory_interval, 1));
  next_round_ = (time / interval + 1) * interval;
  allowance();
}

void HostMemory::end(ProcessMonitor& monitor, profile::ProcessState state) {
  const auto found = watched_.find(monitor.pid());
  if (found == watched_.end()) return;
  Watched& watched = found->second;
  MemoryRecorder& memory = watched.memory();
  if (watched.group == nullptr && memory.peaks().records() == 0) return;
  cpu_at_allowance_ = 0;
  allowance();
  if (state == profile::ProcessState::exited && read(watched)) {
    memory.add_reading(total_bytes());
    // The process is waiting for us.
    if (memory.usage().resident >= least_surveyed_at_exit) update_peak(watched);
  }
  memory.peaks().update();
  memory.add_last_reading(total_bytes());
  if (watched.group != nullptr) {
    update_host_limit();
    profile::MemoryLimit limit = limit_of(watched);
    limit.has_killed = state == profile::ProcessState::died && watched.group->take_kill();
    memory.set_limit(limit);
  }
  has_lost_sharer_ = has_lost_sharer_ || watched.at_sharing.resident >= first_alarm;
  allowance();
}

std::uint64_t HostMemory::total_bytes() const {
  std::uint64_t total = 0;
  for (const auto& [pid, watched] : watched_) {
    const MemoryUsage& usage = watched.memory().usage();
    const MemoryUsage& earlier = watched.at_sharing;
    // Until they are looked at again, pages of files are taken to be shared as much as they were.
    const bool is_scaled = earlier.in_files > 0 && watched.repeated_bytes <= earlier.in_files;
    const auto repeated = is_scaled ? static_cast<std::uint64_t>(__uint128_t{watched.repeated_bytes} *
                                                                 usage.in_files / earlier.in_files)
                                    : watched.repeated_bytes;
    total += usage.resident - std::min(usage.resident, repeated);
  }
  return total;
}

// A forked child has its parent's program, and counts from the fork.
std::uint64_t HostMemory::family_of(const Watched& watched) const {
  const profile::Identity& identity = watched.monitor->identity();
  const auto parent = watched_.find(static_cast<int>(identity.parent_pid));
  const bool is_forked = parent != watched_.end() &&
                         parent->second.monitor->start() < watched.monitor->start() &&
                         parent->second.monitor->identity().command == identity.command;
  return is_forked ? family_of(parent->second) : watched.monitor->pid();
}

void HostMemory::find_sharing() {
  std::vector<Watched*> sharers;
  std::map<std::uint64_t, int> family_sizes;
  for (auto& [pid, watched] : watched_) {
    if (!watched.is_read) continue;
    sharers.push_back(&watched);
    ++family_sizes[family_of(watched)];
  }
  std::vector<SharingProcess> processes;
  std::uint64_t change = 0;
  bool has_family = false;
  for (const Watched* watched : sharers) {
    const std::uint64_t family = family_sizes[family_of(*watched)] > 1 ? family_of(*watched) : 0;
    const MemoryUsage &usage = watched->memory().usage(), &earlier = watched->at_sharing;
    processes.push_back({watched->memory().folder(), family});
    change += family != 0 ? difference(usage.resident, earlier.resident)
                          : difference(usage.in_files, earlier.in_files);
    // A write to a page that was shared by a fork changes no size, so a family is looked at as it ages.
    has_family = has_family || (family != 0 && usage.time > 2 * earlier.time);
  }
  const std::uint64_t total = total_bytes();
  const bool has_changed = change > std::max(total / sharing_change_divisor, 4 * least_change);
  if (!has_changed && !has_lost_sharer_ && !(has_family && total >= first_alarm)) return;
  has_lost_sharer_ = false;
  const std::vector<std::uint64_t> repeated =
      processes.size() > 1 ? find_repeated_bytes(processes) : std::vector<std::uint64_t>(processes.size());
  for (std::size_t i = 0; i < sharers.size(); ++i) {
    const MemoryUsage& usage = sharers[i]->at_sharing = sharers[i]->memory().usage();
    sharers[i]->repeated_bytes =
        std::min(repeated[i], processes[i].family != 0 ? usage.resident : usage.in_files);
  }
}

// Each task may have a control group of its own. The limit stays at its highest as the tasks end.
void HostMemory::update_host_limit() {
  std::map<std::string_view, std::uint64_t> by_group;
  for (const auto& [pid, watched] : watched_) {
    if (watched.group != nullptr) by_group[watched.group->limited_by] = watched.group->limit_bytes;
  }
  std::uint64_t sum = 0;
  for (const auto& [folder, bytes] : by_group) {
    const bool is_nested = std::ranges::any_of(by_group, [inner = folder](const auto& outer) {
      return !outer.first.empty() && inner.starts_with(outer.first) &&
             inner.substr(outer.first.size()).starts_with('/');
    });
    sum += is_nested ? 0 : bytes;
  }
  if (limits_) host_limit_ = std::max(host_limit_, std::min(sum, limits_->host_bytes()));
}

profile::MemoryLimit HostMemory::limit_of(const Watched& watched) const {
  return {watched.group->limit_bytes, host_limit_, !watched.group->limited_by.empty()};
}

}  // namespace ov::collector
