#include "collector/now/host_watch.h"

namespace ov::collector {
namespace {

// A job whose processes are all younger has no record, so a short one pays nothing.
constexpr Nanos least_watched_age = 500 * millisecond;
// Of killed processes that are no ranks. The oldest go first.
constexpr std::ptrdiff_t most_ended_processes = 256;

bool is_old_enough(const ProcessMonitor* monitor) {
  return now() >= monitor->start() + least_watched_age;
}

// After exec, the shared memory is that of the program before.
bool is_running(ProcessMonitor& monitor) {
  return monitor.view().header().life != sampler::Life::replacing;
}

// Gathers the call paths of many processes in one tree. Ranks mostly have the same.
class SharedCode {
 public:
  explicit SharedCode(profile::Process& code) : code_(code) { code_.contexts.emplace_back(); }

  profile::NowProcess add(profile::NowProcess process, const profile::Process& own) {
    known_ = {{0, 0}};
    for (profile::NowThread& thread : process.threads) thread.context = add_path(thread.context, own);
    for (profile::NowOperation& operation : process.operations)
      operation.context = add_path(operation.context, own);
    return process;
  }

 private:
  template <class Key, class Row, class Rows>
  static std::uint32_t number(std::map<Key, std::uint32_t>& numbers, const Key& key, const Row& row,
                              Rows& rows) {
    const auto [entry, is_new] = numbers.try_emplace(key, rows.size());
    if (is_new) rows.push_back(row);
    return entry->second;
  }

  std::uint32_t add_path(std::uint32_t leaf, const profile::Process& own) {
    std::vector<std::uint32_t> missing;
    for (std::uint32_t at = leaf; !known_.contains(at); at = own.contexts[at].parent) missing.push_back(at);
    for (; !missing.empty(); missing.pop_back()) {
      profile::Context context = own.contexts[missing.back()];
      context.parent = known_[context.parent];
      if (context.module < own.modules.size()) {
        const profile::Module& module = own.modules[context.module];
        context.module = number(modules_, module.key(), module, code_.modules);
      } else {
        context.module = profile::none;
      }
      if (context.kind == ContextKind::named) {
        const profile::NamedFrame& frame = own.named_frames[context.named_frame];
        context.named_frame =
            number(frames_, std::pair(frame.kind, frame.address()), frame, code_.named_frames);
      }
      const ContextKey key{context.parent,  context.kind,        context.module,
                           context.address, context.named_frame, context.line};
      // Readers name a region's address from this table.
      if (context.kind == ContextKind::region && !contexts_.contains(key))
        code_.regions.push_back({context.module, context.address});
      known_[missing.back()] = number(contexts_, key, context, code_.contexts);
    }
    return known_[leaf];
  }

  using ContextKey =
      std::tuple<std::uint32_t, ContextKind, std::uint32_t, std::uint64_t, std::uint32_t, std::uint32_t>;

  profile::Process& code_;
  std::map<std::uint32_t, std::uint32_t> known_;  // The contexts of the process that is being added.
  std::map<std::string, std::uint32_t> modules_;
  std::map<std::pair<NamedFrameKind, std::uint64_t>, std::uint32_t> frames_;
  std::map<ContextKey, std::uint32_t> contexts_;
};

}  // namespace

void HostWatch::look(const std::vector<ProcessMonitor*>& running) {
  next_look_ = (now() / interval + 1) * interval;
  if (running_.empty() && std::ranges::none_of(running, is_old_enough)) return;
  std::erase_if(running_, [](const auto& entry) { return !is_running(*entry.first); });
  for (ProcessMonitor* const monitor : running) {
    if (!is_running(*monitor)) continue;
    monitor->drain();
    std::unique_ptr<ProcessWatch>& watch = running_[monitor];
    if (!watch) watch = std::make_unique<ProcessWatch>(*monitor);
    watch->look(profile::ProcessState::running);
  }
  has_changed_ = true;
}

void HostWatch::end(ProcessMonitor& monitor, profile::ProcessState state) {
  auto known = running_.extract(&monitor);
  std::unique_ptr<ProcessWatch> watch = known ? std::move(known.mapped()) : nullptr;
  // The record is written whole, so a host's ranks must not each cause that as they exit. The next look will.
  has_changed_ |= watch != nullptr && running_.empty();
  if (state == profile::ProcessState::died &&
      (is_old_enough(&monitor) || monitor.view().header().mpi_init != 0)) {
    if (!watch) watch = std::make_unique<ProcessWatch>(monitor);
    watch->look(state);
  } else if (state == profile::ProcessState::exited && watch && watch->is_still_in_call()) {
    watch->keep_last_look(state);
  } else {
    return;
  }
  has_changed_ = true;
  auto& [process, code] = ended_.emplace_back();
  process = SharedCode(code).add(watch->seen(), watch->code());
  // A script may run and kill one launch after another.
  const auto is_of_other_launch = [world = process.identity.world](const auto& each) {
    return !each.first.mpi_init || each.first.identity.world != world;
  };
  if (std::ranges::count_if(ended_, is_of_other_launch) > most_ended_processes)
    ended_.erase(std::ranges::find_if(ended_, is_of_other_launch));
}

profile::Now HostWatch::record() const {
  profile::Now record;
  SharedCode code(record.code);
  for (const auto& [process, own] : ended_) record.processes.push_back(code.add(process, own));
  for (const auto& [monitor, watch] : running_)
    record.processes.push_back(code.add(watch->seen(), watch->code()));
  return record;
}

}  // namespace ov::collector
