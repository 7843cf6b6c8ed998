#include "collector/collector.h"

#include <sys/signalfd.h>

#include <csignal>

namespace ov::collector {
namespace {

using profile::ProcessState;
using sampler::ExitStage;

// A young process is visited often, in case it is short or is killed. Then rounds come at whole multiples of
// the interval, so that one waking serves all processes.
constexpr Nanos first_interval = 3'125'000;
constexpr Nanos longest_interval = 800 * millisecond;
// A rewrite makes a file, which a parallel file system feels.
constexpr Nanos shortest_rewrite_interval = 300'000 * millisecond;

constexpr Nanos exit_clock_interval = 2 * millisecond;
// At the job's end, writes are tried again until they have been failing for this long. It is less than the
// last process waits for us, so that it can print the warning.
constexpr Nanos longest_failure = 1'500 * millisecond;
constexpr Nanos retry_interval = 100 * millisecond;
// A batch of names has one core. A long one is better begun again, on all.
constexpr std::chrono::milliseconds longest_wait_for_batch(100);

// What a kill can lose stays under 1 s, or 1% of the run.
Nanos checkpoint_interval(Nanos age) {
  return std::max(longest_interval, age / 100 - std::min(age / 100, 2 * longest_interval));
}

// The same for a rank and all its children. 0 outside any rank.
std::uint64_t rank_key(const profile::Identity& identity) {
  return identity.rank ? identity.world + *identity.rank + 1 : 0;
}

}  // namespace

bool Collector::Monitored::is_rank() const {
  const sampler::Header& header = monitor->view().header();
  return header.mpi_init != 0 || (is_first_of_rank && header.life != sampler::Life::replacing);
}

Collector::Collector(Descriptor listener) : control_socket_(std::move(listener)) {
  stay_off({});  // We start with the affinity of one rank.
  // A batch system sends SIGTERM to all of a job, and SIGKILL soon after. Our processes decide when we end.
  sigset_t signals;
  sigfillset(&signals);
  ::sigprocmask(SIG_SETMASK, &signals, nullptr);
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGURG);
  signals_ = Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

template <class Step>
void Collector::attempt(Step step) {
  try {
    if (!stopped_) step();
  } catch (const std::bad_alloc&) {
    stop("the collector ran out of memory; raise `ulimit -v`, or lower --rate");
  } catch (const std::exception& error) {
    stop(error.what());
  }
}

void Collector::stop(const std::string& cause) {
  stopped_ = true;
  message_ = "profiling stopped on this host, and the job was not affected: " + cause;
  set_flags();
}

void Collector::run() {
  const Nanos start = now();
  Nanos last_needed = start;
  for (bool is_closing = false;;) {
    wait();
    for (Request& request : control_socket_.take_calls()) answer(request);
    send_config(false);

    const bool was_asked = !flush_calls_.empty();
    const bool may_be_killed = must_checkpoint_;
    if (visit_all() || !monitored_.empty()) last_needed = now();
    record_now(may_be_killed || was_asked);
    ended_.read_clocks();
    // A call that is still unread may be that of a process which has ended already.
    const bool knows_all = !control_socket_.has_unread_calls();
    if (knows_all) tree_.reconcile();
    const bool is_final = was_asked || may_be_killed || (monitored_.empty() && knows_all);
    const bool is_saved = save_ended(is_final);
    if (is_final ? is_saved : !monitored_.empty()) answer_waiting_callers();
    set_flags();
    if (names_early() && now() >= naming_.next_turn()) attempt([&] { name_early(); });

    if (!is_saved || !monitored_.empty() || !knows_all || control_socket_.expects_calls() ||
        ended_.has_exiting())
      continue;
    if (is_closing) return;
    // The process that started us calls at once, unless it was killed.
    if (!output_ && now() < start + 5'000 * millisecond) continue;
    // Bad news is kept for the ovcollect command, which may be about to ask.
    if ((stopped_ || !message_.empty()) && !was_asked && now() < last_needed + 2'000 * millisecond) continue;
    is_closing = true;
    control_socket_.stop_listening();
    if (!control_socket_.expects_calls()) return;
  }
}

void Collector::wait() {
  std::vector<pollfd> watched{{signals_.get(), POLLIN, 0}};
  const Nanos time = now();
  Nanos until = time + (choosing_.valid() ? millisecond : longest_interval);
  if (names_early()) until = std::min(until, naming_.next_turn());
  if (!stopped_ && !monitored_.empty()) until = std::min(until, watch_.next_look());
  if (!stopped_) until = std::min(until, memory_.next_round());
  if (ended_.has_exiting()) until = std::min(until, time + exit_clock_interval);
  if (output_ && !output_->failure().empty() && monitored_.empty())
    until = std::min(until, time + retry_interval);
  for (const auto& [pid, monitored] : monitored_) {
    watched.push_back({monitored.monitor->death_notice(), POLLIN, 0});
    until = std::min(until, monitored.next_round);
    if (watched.back().fd < 0) until = std::min(until, time + 50 * millisecond);
  }
  control_socket_.add_to(watched);
  const Nanos left = until - std::min(until, time);
  const timespec timeout{static_cast<time_t>(left / 1'000'000'000), static_cast<long>(left % 1'000'000'000)};
  ::ppoll(watched.data(), watched.size(), &timeout, nullptr);

  signalfd_siginfo signal;
  if (watched[0].revents != 0 && ::read(signals_.get(), &signal, sizeof signal) > 0)
    (signal.ssi_signo == SIGTERM ? must_checkpoint_ : must_drain_) = true;
  auto notice = watched.begin();
  for (auto& [pid, monitored] : monitored_) monitored.is_gone = (++notice)->revents != 0;
}

// A process that exits has said so in its header, and its call has only to wake us.
void Collector::answer(Request& request) {
  if (request.call == job::Call::flush) return flush_calls_.push_back(std::move(request));
  if (request.call == job::Call::exit) return exit_calls_.push_back(std::move(request));
  if (request.call == job::Call::exclude) return tree_.exclude(request.pid);
  if (request.call == job::Call::offer && request.memory) return binaries_.offer(std::move(request.memory));
  if (request.call != job::Call::attach || !request.memory) return;
  if (const auto earlier = monitored_.find(request.pid); earlier != monitored_.end()) {
    finish(request.pid, earlier->second.monitor->ending(false).value_or(ProcessState::replaced));
  }
  try {
    attach(request);
  } catch (const std::bad_alloc&) {
    message_ = "a process is not profiled, since the collector ran out of memory; raise `ulimit -v`";
  } catch (const profile::Error& error) {
    message_ = error.what();
  }
}

void Collector::attach(const Request& request) {
  auto monitor = std::make_unique<ProcessMonitor>(request.pid, request.memory.get(), binaries_);
  const profile::Identity& identity = monitor->identity();
  const SharedView& view = monitor->view();
  if (!output_) {
    output_.emplace(*monitor);
    const sampler::Header& header = view.header();
    settings_ = {header.wanted_engine, header.wanted_period, view.text(header.events),
                 view.text(header.presets)};
  }
  const bool is_first_of_rank =
      identity.rank && tree_.rank_of(static_cast<int>(identity.parent_pid)) != rank_key(identity);
  // The flag comes first: a process with a rank waits at exit until it sees that we have attached.
  view.header().awaited = is_first_of_rank;
  monitor->join(tree_, rank_key(identity));
  const Nanos time = now();
  monitored_[request.pid] = {.monitor = std::move(monitor),
                             .is_first_of_rank = is_first_of_rank,
                             .interval = first_interval,
                             .next_round = time + first_interval,
                             .last_checkpoint = time,
                             .last_rewrite = time};
  memory_.add(*monitored_[request.pid].monitor);
  send_config(!settings_.events.empty() || !settings_.presets.empty());
}

// A process that ends within its first round needs no perf event, so none is opened before then.
void Collector::send_config(bool is_urgent) {
  if (!sources_ && !choosing_.valid() && is_urgent && !stopped_) {
    choosing_ = std::async(std::launch::async | std::launch::deferred, choose_sources, settings_);
  }
  if (choosing_.valid() && choosing_.wait_for(std::chrono::seconds(0)) != std::future_status::timeout) {
    attempt([&] { sources_ = choosing_.get(); });
    choosing_ = {};
  }
  for (auto& [pid, monitored] : monitored_) {
    if (sources_ && !monitored.monitor->has_config()) monitored.monitor->send_config(*sources_);
  }
}

bool Collector::visit_all() {
  const bool must_checkpoint = std::exchange(must_checkpoint_, false) || !flush_calls_.empty();
  const bool must_drain = std::exchange(must_drain_, false);
  attempt([&] { memory_.visit(); });
  std::vector<std::pair<int, ProcessState>> ended;
  for (auto& [pid, monitored] : monitored_) {
    ProcessMonitor& monitor = *monitored.monitor;
    monitor.report_children(tree_);
    if (!monitored.is_gone && !monitor.ending(false)) {
      if (must_checkpoint || now() >= monitored.next_round) {
        visit(monitored, must_checkpoint);
      } else if (must_drain) {
        attempt([&] { monitor.drain(); });
      }
    }
    if (const auto state = monitor.ending(monitored.is_gone)) ended.emplace_back(pid, *state);
  }
  for (const auto& [pid, state] : ended) finish(pid, state);
  CpuSet busy;
  for (const auto& [pid, monitored] : monitored_) busy |= monitored.monitor->recorder().cpus();
  if (busy != std::exchange(busy_cpus_, busy)) stay_off(busy);
  return !ended.empty();
}

void Collector::visit(Monitored& monitored, bool must_checkpoint) {
  ProcessMonitor& monitor = *monitored.monitor;
  if (!monitor.has_config()) send_config(true);
  const Nanos time = now();
  const Nanos age = time - std::min(time, monitor.start());
  double fullest = 0;
  attempt([&] {
    fullest = monitor.drain();
    if (monitored.is_first_of_rank || monitor.recorder().has_samples()) output_->prepare();
    const Nanos next_chance = time + std::min(2 * monitored.interval, longest_interval) - 50 * millisecond;
    if (must_checkpoint || next_chance > monitored.last_checkpoint + checkpoint_interval(age)) {
      monitor.observe();
      checkpoint(monitored);
    } else if (age < longest_interval && fullest < 0.1) {
      monitor.observe();
    }
  });
  if (fullest > 0.3) monitored.interval = std::max(monitored.interval / 2, first_interval);
  if (fullest < 0.12) monitored.interval = std::min(monitored.interval * 2, longest_interval);
  // After exec into a static program, only our readings of its clock may ever tell its CPU time.
  if (monitor.view().header().life == sampler::Life::replacing) {
    monitored.interval = std::clamp(age / 100, first_interval, longest_interval);
    if (const auto clock = read_process_clock(monitor.pid())) tree_.note_clock(monitor.pid(), *clock);
  }
  monitored.next_round = (time / monitored.interval + 1) * monitored.interval;
}

void Collector::record_now(bool must_look) {
  attempt([&] {
    if (must_look || now() >= watch_.next_look()) {
      std::vector<ProcessMonitor*> running;
      running.reserve(monitored_.size());
      for (auto& [pid, monitored] : monitored_) running.push_back(monitored.monitor.get());
      watch_.look(running);
    }
    if (watch_.take_change()) output_->write_now(watch_.record());
  });
}

void Collector::checkpoint(Monitored& monitored) {
  ProcessMonitor& monitor = *monitored.monitor;
  const Nanos start = monitored.last_checkpoint = now();
  if (!monitored.file && !monitor.recorder().has_samples() && !monitored.is_rank()) return;
  if (!monitored.file) monitored.file = Output::file_for(monitor);
  const bool must_rewrite =
      monitored.file->is_outgrown() && start > monitored.last_rewrite + shortest_rewrite_interval;
  if (must_rewrite) monitored.last_rewrite = start;
  const profile::Process changes = monitor.take_checkpoint();
  output_->write_changes(*monitored.file, changes, monitor.total(), must_rewrite);
  monitored.checkpoint_time += now() - start;
}

// Not until the sources are chosen, since that takes a thread, and a batch is named in a fork.
bool Collector::names_early() const {
  return binaries_.can_name_early() && sources_ && !stopped_ && !monitored_.empty();
}

void Collector::name_early() {
  if (binaries_.early_names().is_busy()) return naming_.postpone(now());
  Nanos job_cpu = 0;
  for (const auto& [pid, monitored] : monitored_) job_cpu += read_process_clock(pid).value_or(0);
  const bool has_spare_cpu = naming_.take_turn(now(), job_cpu, (own_cpus() | busy_cpus_).count());
  if (!has_spare_cpu) return;
  for (auto& [pid, monitored] : monitored_) monitored.monitor->drain_addresses();
  binaries_.start_early_names();
}

void Collector::finish(int pid, ProcessState state) {
  Monitored monitored = std::move(monitored_.extract(pid).mapped());
  ProcessMonitor& monitor = *monitored.monitor;
  attempt([&] {
    monitor.end(state);
    watch_.end(monitor, state);
    memory_.end(monitor, state);
    monitor.report_children(tree_);
    const Nanos start = now();
    monitor.take_checkpoint();
    if (!monitored.file && (monitored.is_rank() || ended_.deserves_file(monitor)))
      monitored.file = Output::file_for(monitor);
    if (monitored.file) {
      output_->write_whole(*monitored.file, monitor.total());
      output_->timings.note(profile::TimingId::monitor_process, start - std::min(start, monitor.start()));
      if (monitored.checkpoint_time > 0)
        output_->timings.note(profile::TimingId::write_checkpoints, monitored.checkpoint_time);
      output_->timings.note(profile::TimingId::write_snapshot, now() - start);
    }
    ended_.add(monitor, std::move(monitored.file));
  });
  memory_.forget(pid);
  if (state != ProcessState::exited) return;
  const bool is_last = monitored_.empty() && output_->is_collection_behind();
  monitor.set_exit_stage(is_last && !output_->can_report_reach(monitor.identity().executable)
                             ? ExitStage::saved_from_local_binary
                             : ExitStage::saved);
  exited_.push_back(std::move(monitored.monitor));
}

// The names are resolved when the last process exits, while its binaries and its batch job still exist.
bool Collector::save_ended(bool is_final) {
  if (!output_) return true;
  attempt([&] {
    output_->confirm_owner();
    // While writes fail, each round tries them again, but rounds may come thousands of times a second.
    if (!output_->failure().empty() && !is_final && now() < next_retry_) return;
    next_retry_ = now() + retry_interval;
    output_->begin_round();
    profile::Micros running_cpu = 0;
    for (auto& [pid, monitored] : monitored_) {
      running_cpu += monitored.monitor->cpu();
      if (is_final && monitored.file && monitored.file->is_behind()) checkpoint(monitored);
    }
    ended_.save(*output_, running_cpu, is_final);
    if (output_->is_collection_behind() && is_final && (monitored_.empty() || !flush_calls_.empty())) {
      for (const auto& [pid, monitored] : monitored_) binaries_.add_addresses(monitored.monitor->total());
      binaries_.add_addresses(watch_.record().code);
      binaries_.early_names().finish(longest_wait_for_batch);
      output_->write_collection(binaries_, sources_ ? sources_->warnings : std::vector<std::string>());
    }
    output_->confirm_owner();
    if (std::string notice = output_->take_notice(); !notice.empty()) message_ = std::move(notice);
  });
  if (stopped_ || !is_final || output_->failure().empty()) return true;
  if (now() < output_->failing_since() + longest_failure) return false;
  if (monitored_.empty() || !flush_calls_.empty()) stop(output_->failure());
  return true;
}

void Collector::answer_waiting_callers() {
  set_flags();  // Another process must know that it is the reporter before this one goes.
  for (const std::unique_ptr<ProcessMonitor>& monitor : std::exchange(exited_, {})) {
    if (!message_.empty() && monitor->hand_over(message_)) message_.clear();
    monitor->set_exit_stage(ExitStage::done);
  }
  exit_calls_.clear();
  for (const Request& request : std::exchange(flush_calls_, {})) {
    const std::string message = static_cast<char>(stopped_) + std::exchange(message_, {});
    ::send(request.socket.get(), message.data(), message.size(), MSG_NOSIGNAL);
  }
}

// The oldest process is the reporter: it waits for us at exit, prints our message, and says so if we are
// gone.
void Collector::set_flags() {
  const bool has_work =
      output_ && !stopped_ && (output_->is_collection_behind() || ended_.has_groups_to_save());
  const auto reporter = std::ranges::min_element(
      monitored_, {}, [](const auto& entry) { return entry.second.monitor->start(); });
  for (auto& [pid, monitored] : monitored_) {
    sampler::Header& header = monitored.monitor->view().header();
    const bool is_reporter = pid == reporter->first;
    header.stopped = stopped_;
    header.awaited = monitored.is_first_of_rank || (is_reporter && (has_work || !message_.empty()));
    header.is_reporter = is_reporter && !stopped_;
  }
}

}  // namespace ov::collector
