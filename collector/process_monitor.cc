#include "collector/process_monitor.h"

#include <sys/syscall.h>

#include <csignal>
#include <cstring>

#include "base/text.h"
#include "collector/python/interpreter.h"

namespace ov::collector {
namespace {

using profile::ProcessState;
using sampler::Header;

constexpr long pidfd_open_call = 434;

profile::Identity read_identity(const SharedView& view) {
  const Header& header = view.header();
  profile::Identity identity{.host = view.text(header.host),
                             .pid = header.pid,
                             .parent_pid = header.parent_pid,
                             .executable = view.text(header.executable),
                             .command = view.list(header.command),
                             .directory = view.text(header.directory),
                             .world = header.world,
                             .sampled = header.sampled,
                             .start_unix = header.start_unix / 1000,
                             .period = micros_between(0, header.wanted_period)};
  // The coarse clock advances once a tick.
  if (timespec tick{}; ::clock_getres(CLOCK_MONOTONIC_COARSE, &tick) == 0)
    identity.tick = tick.tv_nsec / 1000;
  if (header.rank >= 0) identity.rank = header.rank;
  if (header.world_size >= 0) identity.world_size = header.world_size;
  for (const std::string& variable : view.list(header.environment)) {
    std::string_view value = variable;
    const std::string_view name = take_until(value, '=');
    identity.environment.push_back({std::string(name), std::string(value)});
  }
  return identity;
}

std::string hexadecimal(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text.append(Hex(byte).text + 14);
  return text;
}

// A run that is still open counts up to `clock`.
profile::Table<profile::Region> read_regions(std::span<const sampler::RegionRecord> records,
                                             std::size_t modules, Nanos clock) {
  constexpr Nanos round_up = 999;  // A time of 0 means that the region ran only in pauses.
  profile::Table<profile::Region> regions;
  for (const sampler::RegionRecord& record : records) {
    profile::Region region{module_of(record.location),
                           record.location.address(),
                           record.phase,
                           *reinterpret_cast<const unsigned char*>(&record.nested) != 0,
                           record.count,
                           micros_between(0, record.wall + round_up),
                           micros_between(0, record.team_wall + round_up),
                           record.max_team};
    const std::uint32_t team = record.open_team;
    if (const profile::Micros open = micros_between(record.open_since, clock); team > 0 && open > 0) {
      ++region.count;
      region.wall += open;
      region.team_wall += micros_between(0, open * 1000 * team);
      region.max_team = std::max(region.max_team, team);
    }
    if (region.module < modules && region.phase <= Phase::shutdown) regions.push_back(region);
  }
  return regions;
}

std::vector<profile::Timing> read_timings(const Header& header, profile::Micros life) {
  using enum profile::TimingId;
  std::vector<profile::Timing> timings;
  profile::Micros own = 0;
  const auto add = [&](profile::TimingId id, Nanos time) {
    if (time == 0) return;
    own += timings.emplace_back(profile::Timing{id, micros_between(0, time)}).time;
  };
  add(read_modules, header.new_maps_time);
  add(reach_collector, header.reach_collector_time);
  add(start_sampling, header.start_sampling_time);
  add(application, (life - std::min(life, own + micros_between(0, header.stop_sampling_time))) * 1000);
  add(stop_sampling, header.stop_sampling_time);
  return timings;
}

}  // namespace

ProcessMonitor::ProcessMonitor(int pid, int memory, Binaries& binaries)
    : pid_(pid),
      view_(memory),
      folder_(pid),
      death_notice_(static_cast<int>(::syscall(pidfd_open_call, pid, 0))),
      binaries_(binaries),
      start_(view_.header().start),
      identity_(read_identity(view_)),
      recorder_(view_, folder_, start_, binaries.registers()) {
  note_rank_on_host(identity_);
  if (is_scarce(death_notice_)) death_notice_ = Descriptor();
}

void ProcessMonitor::send_config(const Sources& sources) {
  has_config_ = true;
  identity_.period = micros_between(0, sources.period);
  identity_.events = sources.events;
  recorder_.expect_events(sources.events.size());

  sampler::SamplingConfig& config = view_.header().config;
  config.engine = sources.engine;
  config.period = sources.period;
  config.clock_offset = sources.clock_offset;
  config.spare_locked_pages = sources.spare_locked_pages;
  std::ranges::copy(sources.counters, config.sources);
  config.source_count = sources.counters.size();
  config.ready.store(1, std::memory_order_release);
  wake(&config.ready);
}

double ProcessMonitor::drain() {
  const double fullest = recorder_.drain();
  hold_new_modules();
  return fullest;
}

void ProcessMonitor::drain_addresses() {
  drain();
  binaries_.add_addresses(modules_, total_.contexts);
  binaries_.add_addresses(modules_, recorder_.untaken_contexts());
}

void ProcessMonitor::hold_new_modules() {
  const std::span<const sampler::ModuleRecord> records = view_.modules();
  while (modules_.size() < std::max(records.size(), recorder_.modules_named())) {
    const sampler::ModuleRecord record = records.data()[modules_.size()];
    modules_.push_back({.path = view_.text(record.path),
                        .build_id = hexadecimal(view_.text(record.build_id)),
                        .role = std::min(record.role, ModuleRole::profiler)});
    if (record.role == ModuleRole::executable) offer_unexported_python(folder_, modules_.size() - 1, view_);
    binaries_.hold(modules_.back(), folder_,
                   view_.header().life == sampler::Life::replacing ? 0 : record.mapped_at);
  }
  folder_.forget_mappings();
}

void ProcessMonitor::observe() {
  const bool is_replaced = view_.header().life == sampler::Life::replacing;
  observe_at(is_replaced ? view_.header().end.load() : now(), !is_replaced);
}

void ProcessMonitor::observe_at(Nanos time, bool is_there) {
  time = std::min(time, now());
  ProcessFolder::Summary summary;
  if (is_there) summary = folder_.read_summary(status_);
  is_zombie_ = summary.is_dead;
  read_clock(time, is_there);
  recorder_.drain();
  recorder_.describe_threads(time, is_there ? &folder_ : nullptr, identity_.sampled ? summary.threads : 0);
  // For the threads that ended meanwhile.
  drain();
  read_status(time);
}

void ProcessMonitor::read_status(Nanos time) {
  const Header& header = view_.header();
  status_.end = std::max(micros_between(start_, time), recorder_.latest_end());
  status_.paused = std::min(status_.end, micros_between(0, header.pauses.total(time)));
  if (header.mpi_init != 0) {
    const bool has_finalized = header.mpi_finalize != 0;
    status_.mpi_init = micros_between(start_, header.mpi_init);
    if (has_finalized) status_.mpi_finalize = micros_between(start_, header.mpi_finalize);
    status_.paused_in_main =
        micros_between(header.paused_at_mpi_init,
                       has_finalized ? header.paused_at_mpi_finalize.load() : header.pauses.total(time));
  }
  // MPI knows best. If the variables disagree they are those of an outer launcher, or there are none, and the
  // report tells launches apart by their times.
  if (const std::int32_t rank = header.mpi_rank, size = header.mpi_size;
      status_.mpi_init && size > 1 && rank >= 0 && rank < size && view_.is_intact()) {
    const auto own_size = static_cast<std::uint32_t>(size);
    if (identity_.world_size.value_or(own_size) != own_size) identity_.world = 0;
    identity_.rank = rank;
    identity_.world_size = own_size;
  }
  // An MPI program that was started without a launcher is a world of its own.
  if (status_.mpi_init && identity_.world == 0 && !identity_.rank) {
    identity_.world = hash_text(identity_.host, start_);
    identity_.rank = 0;
    identity_.world_size = 1;
  }

  note_rank_on_host(identity_);

  if (view_.is_intact()) status_.losses.assign(std::begin(header.losses), std::end(header.losses));
  status_.losses.resize(std::size(header.losses));
  status_.losses[static_cast<std::size_t>(Loss::damaged)] = recorder_.damaged() + (view_.is_intact() ? 0 : 1);
  status_.handler_histogram.assign(sampler::Slot::histogram_size, 0);
  status_.handler_ns = 0;
  for (const sampler::Slot* slot : view_.slots()) {
    std::ranges::transform(status_.handler_histogram, slot->handler_histogram,
                           status_.handler_histogram.begin(), std::plus());
    status_.handler_ns += slot->handler_time;
  }
  status_.python = read_python_status(view_);
  status_.timings = read_timings(header, status_.end);
}

std::optional<ProcessState> ProcessMonitor::ending(bool is_gone) const {
  is_gone = is_gone || is_zombie_ || (!death_notice_ && ::kill(pid_, 0) != 0 && errno == ESRCH);
  const sampler::Life life = view_.header().life;
  if (life == sampler::Life::exited) return ProcessState::exited;
  if (!is_gone) return std::nullopt;
  return life == sampler::Life::replacing ? ProcessState::replaced : ProcessState::died;
}

void ProcessMonitor::end(ProcessState state) {
  const Nanos own_end = view_.header().end;
  const bool knows_end =
      state != ProcessState::died && own_end != 0 && view_.header().life != sampler::Life::running;
  observe_at(knows_end ? own_end : now(), state != ProcessState::replaced);
  status_.state = state;
}

profile::Process ProcessMonitor::take_checkpoint() {
  profile::Process checkpoint;
  if (identity_ != total_.identity) checkpoint.identity = identity_;
  recorder_.take_instances(checkpoint, status_);
  recorder_.take(checkpoint);
  mark_messages_on_host(identity_, checkpoint.mpi.messages);
  const std::span<const sampler::RegionRecord> regions = view_.regions();
  hold_new_modules();
  checkpoint.regions = read_regions(regions, modules_.size(), start_ + (status_.end - status_.paused) * 1000);
  checkpoint.modules.assign(modules_.begin() + static_cast<std::ptrdiff_t>(total_.modules.size()),
                            modules_.end());
  apply(total_, checkpoint);
  recorder_.limit_timeline(total_.timeline);
  if (recorder_.registers() != nullptr) RegisterStore::describe(*recorder_.registers(), total_);
  count_unsampled_cpu();
  total_.status = checkpoint.status = status_;
  return checkpoint;
}

bool ProcessMonitor::hand_over(const std::string& message) {
  Header& header = view_.header();
  std::strncpy(header.message, message.c_str(), sizeof header.message - 1);
  return header.takes_message.exchange(false);
}

void ProcessMonitor::set_exit_stage(sampler::ExitStage exit_stage) {
  Header& header = view_.header();
  header.exit_stage = exit_stage;
  wake(&header.exit_stage);
}

}  // namespace ov::collector
