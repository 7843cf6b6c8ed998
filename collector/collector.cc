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

// What a kill can lose stays under 1 s, or 1% of the run.
Nanos checkpoint_interval(Nanos age) {
  return std::max(longest_interval, age / 100 - std::min(age / 100, 2 * longest_interval));
}

}  // namespace

Collector::Collector(Descriptor listener) : control_socket_(std::move(listener)) {
  stay_off({});  // We start with the affinity of one rank.
  // A batch system sends SIGTERM to all of a job, and SIGKILL soon after. Our processes decide when we end.
  sigset_t signals;
  sigfillset(&signals);
  ::sigprocmask(SIG_SETMASK, &signals, nullptr);
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  termination_ = Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

template <class Step>
void Collector::attempt(Step step) {
  std::string cause;
  try {
    if (!stopped_) step();
    return;
  } catch (const std::bad_alloc&) {
    cause = "the collector ran out of memory; raise `ulimit -v`, or lower --rate";
  } catch (const std::exception& error) {
    cause = error.what();
  }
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

    const bool was_asked = !flushers_.empty();
    const bool must_checkpoint = std::exchange(must_checkpoint_, false) || was_asked;
    std::vector<std::pair<int, ProcessState>> ended;
    for (auto& [pid, monitored] : monitored_) {
      const bool is_due = must_checkpoint || now() >= monitored.next_round;
      if (is_due && !monitored.is_gone && !monitored.monitor->ending(false))
        visit(monitored, must_checkpoint);
      if (const auto state = monitored.monitor->ending(monitored.is_gone)) ended.emplace_back(pid, *state);
    }
    for (const auto& [pid, state] : ended) finish(pid, state);
    CpuSet busy;
    for (const auto& [pid, monitored] : monitored_) busy |= monitored.monitor->recorder().cpus();
    if (busy != std::exchange(busy_cpus_, busy)) stay_off(busy);
    conclude();

    if (!monitored_.empty() || !ended.empty()) last_needed = now();
    if (!monitored_.empty() || control_socket_.expects_calls()) continue;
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
  std::vector<pollfd> watched{{termination_.get(), POLLIN, 0}};
  const Nanos time = now();
  Nanos until = time + (choosing_.valid() ? millisecond : longest_interval);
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
  if (watched[0].revents != 0 && ::read(termination_.get(), &signal, sizeof signal) > 0)
    must_checkpoint_ = true;
  auto notice = watched.begin();
  for (auto& [pid, monitored] : monitored_) monitored.is_gone = (++notice)->revents != 0;
}

// A process that exits has said so in its header, and its call has only to wake us.
void Collector::answer(Request& request) {
  if (request.call == job::Call::flush) return flushers_.push_back(std::move(request));
  if (request.call == job::Call::exit) return exiting_.push_back(std::move(request));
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
  const auto parent = monitored_.find(static_cast<int>(identity.parent_pid));
  const bool is_inherited = parent != monitored_.end() &&
                            parent->second.monitor->identity().rank == identity.rank &&
                            parent->second.monitor->identity().world == identity.world;
  const Nanos time = now();
  monitored_[request.pid] = {.monitor = std::move(monitor),
                             .is_first_of_rank = identity.rank && !is_inherited,
                             .interval = first_interval,
                             .next_round = time + first_interval,
                             .last_checkpoint = time,
                             .last_rewrite = time};
  set_flags();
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

void Collector::visit(Monitored& monitored, bool must_checkpoint) {
  ProcessMonitor& monitor = *monitored.monitor;
  if (!monitor.has_config()) send_config(true);
  const Nanos time = now();
  double fullest = 0;
  attempt([&] {
    fullest = monitor.drain();
    if (monitored.is_first_of_rank || monitor.recorder().has_samples()) output_->prepare();
    const Nanos age = time - std::min(time, monitor.start());
    const Nanos next_chance = time + std::min(2 * monitored.interval, longest_interval) - 50 * millisecond;
    if (must_checkpoint || next_chance > monitored.last_checkpoint + checkpoint_interval(age)) {
      monitor.observe();
      checkpoint(monitored, false);
    } else if (age < longest_interval && fullest < 0.1) {
      monitor.observe();
    }
  });
  if (fullest > 0.3) monitored.interval = std::max(monitored.interval / 2, first_interval);
  if (fullest < 0.12) monitored.interval = std::min(monitored.interval * 2, longest_interval);
  monitored.next_round = (time / monitored.interval + 1) * monitored.interval;
}

void Collector::checkpoint(Monitored& monitored, bool is_last) {
  ProcessMonitor& monitor = *monitored.monitor;
  const Nanos start = monitored.last_checkpoint = now();
  const bool is_rank =
      monitor.view().header().mpi_init != 0 ||
      (monitored.is_first_of_rank && monitor.view().header().life != sampler::Life::replacing);
  if (!monitored.file && !monitor.recorder().has_samples() && !is_rank) return;
  const bool is_first = !monitored.file;
  if (is_first) monitored.file.emplace(output_->process_path(monitor));

  const Nanos writing = now();
  const profile::Process changes = monitor.take_checkpoint();
  const bool is_due =
      monitored.file->outgrown() && start > monitored.last_rewrite + shortest_rewrite_interval;
  try {
    if (is_last || is_due || !monitored.file->written()) {
      output_->check_owner();
      monitored.file->rewrite(monitor.total());
      monitored.last_rewrite = start;
    } else {
      monitored.file->append(changes);
    }
  } catch (const profile::Error&) {
    output_->check_owner(0);  // If the folder has gone, that is the cause to give.
    throw;
  }
  has_news_ = true;
  if (is_last) {
    output_->timings.note(profile::TimingId::monitor_process, start - std::min(start, monitor.start()));
    if (monitored.checkpoint_time > 0)
      output_->timings.note(profile::TimingId::write_checkpoints, monitored.checkpoint_time);
    output_->timings.note(profile::TimingId::write_snapshot, now() - writing);
  }
  monitored.checkpoint_time += now() - writing;
  if (std::string notice = output_->take_notice(); !notice.empty()) message_ = std::move(notice);
  if (is_first) set_flags();
}

void Collector::finish(int pid, ProcessState state) {
  Monitored monitored = std::move(monitored_.extract(pid).mapped());
  attempt([&] {
    monitored.monitor->end(state);
    checkpoint(monitored, true);
    if (monitored.file) binaries_.add_addresses(monitored.monitor->total());
  });
  if (state == ProcessState::exited) {
    monitored.monitor->set_exit_stage(ExitStage::saved);
    leaving_.push_back(std::move(monitored.monitor));
  }
  set_flags();
}

// The last process to leave waits for the names, while its binaries and its batch job still exist.
void Collector::conclude() {
  if (has_news_ && (monitored_.empty() || !flushers_.empty())) {
    has_news_ = false;
    attempt([&] {
      for (const auto& [pid, monitored] : monitored_) binaries_.add_addresses(monitored.monitor->total());
      output_->write_collection(binaries_, sources_ ? sources_->warnings : std::vector<std::string>());
    });
  }
  for (const std::unique_ptr<ProcessMonitor>& monitor : std::exchange(leaving_, {})) {
    monitor->set_exit_stage(ExitStage::done,
                            monitor->view().header().can_print ? std::exchange(message_, {}) : "");
  }
  exiting_.clear();
  for (const Request& request : std::exchange(flushers_, {})) {
    const std::string message = static_cast<char>(stopped_) + std::exchange(message_, {});
    ::send(request.socket.get(), message.data(), message.size(), MSG_NOSIGNAL);
  }
}

// The witness is the oldest process that is likely to wait for us, and so to notice if we are gone.
void Collector::set_flags() {
  const bool is_awaited = !message_.empty() || (output_ && output_->has_files() && !stopped_);
  const auto preference = [](const auto& entry) {
    return std::pair(!entry.second.file.has_value(), entry.second.monitor->start());
  };
  const auto witness = std::ranges::min_element(monitored_, {}, preference);
  for (auto& [pid, monitored] : monitored_) {
    sampler::Header& header = monitored.monitor->view().header();
    header.stopped = stopped_;
    header.awaited = is_awaited;
    header.is_reporter = pid == witness->first && !stopped_;
  }
}

}  // namespace ov::collector
