#include "collector/host.h"

#include <sys/signalfd.h>

#include <csignal>

namespace ov::collector {
namespace {

using profile::ProcessState;
using sampler::Farewell;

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

Host::Host(profile::Descriptor listener) : switchboard_(std::move(listener)) {
  stay_off({});  // We start with the affinity of one rank.
  // A batch system sends SIGTERM to all of a job, and SIGKILL soon after. Our processes decide when we end.
  sigset_t signals;
  sigfillset(&signals);
  ::sigprocmask(SIG_SETMASK, &signals, nullptr);
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  termination_ = profile::Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

template <class Step>
void Host::attempt(Step step) {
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

void Host::run() {
  const Nanos start = now();
  Nanos last_needed = start;
  for (bool is_closing = false;;) {
    wait();
    for (Caller& caller : switchboard_.take_calls()) answer(caller);
    give_orders(false);

    const bool was_asked = !flushers_.empty();
    const bool must_checkpoint = std::exchange(must_checkpoint_, false) || was_asked;
    std::vector<std::pair<int, ProcessState>> ended;
    for (auto& [pid, followed] : followed_) {
      const bool is_due = must_checkpoint || now() >= followed.next_round;
      if (is_due && !followed.is_gone && !followed.follower->ending(false)) visit(followed, must_checkpoint);
      if (const auto state = followed.follower->ending(followed.is_gone)) ended.emplace_back(pid, *state);
    }
    for (const auto& [pid, state] : ended) finish(pid, state);
    CpuSet busy;
    for (const auto& [pid, followed] : followed_) busy |= followed.follower->recorder().cpus();
    if (busy != std::exchange(busy_cpus_, busy)) stay_off(busy);
    conclude();

    if (!followed_.empty() || !ended.empty()) last_needed = now();
    if (!followed_.empty() || switchboard_.expects_calls()) continue;
    if (is_closing) return;
    // The process that started us calls at once, unless it was killed.
    if (!output_ && now() < start + 5'000 * millisecond) continue;
    // Bad news is kept for the ovcollect command, which may be about to ask.
    if ((stopped_ || !message_.empty()) && !was_asked && now() < last_needed + 2'000 * millisecond) continue;
    is_closing = true;
    switchboard_.stop_listening();
    if (!switchboard_.expects_calls()) return;
  }
}

void Host::wait() {
  std::vector<pollfd> watched{{termination_.get(), POLLIN, 0}};
  const Nanos time = now();
  Nanos until = time + (choosing_.valid() ? millisecond : longest_interval);
  for (const auto& [pid, followed] : followed_) {
    watched.push_back({followed.follower->death_notice(), POLLIN, 0});
    until = std::min(until, followed.next_round);
    if (watched.back().fd < 0) until = std::min(until, time + 50 * millisecond);
  }
  switchboard_.add_to(watched);
  const Nanos left = until - std::min(until, time);
  const timespec timeout{static_cast<time_t>(left / 1'000'000'000), static_cast<long>(left % 1'000'000'000)};
  ::ppoll(watched.data(), watched.size(), &timeout, nullptr);

  signalfd_siginfo signal;
  if (watched[0].revents != 0 && ::read(termination_.get(), &signal, sizeof signal) > 0)
    must_checkpoint_ = true;
  auto notice = watched.begin();
  for (auto& [pid, followed] : followed_) followed.is_gone = (++notice)->revents != 0;
}

// A process that exits has said so in its header, and its call has only to wake us.
void Host::answer(Caller& caller) {
  if (caller.call == job::Call::flush) return flushers_.push_back(std::move(caller));
  if (caller.call == job::Call::exit) return exiting_.push_back(std::move(caller));
  if (caller.call != job::Call::attach || !caller.memory) return;
  if (const auto earlier = followed_.find(caller.pid); earlier != followed_.end()) {
    finish(caller.pid, earlier->second.follower->ending(false).value_or(ProcessState::replaced));
  }
  try {
    attach(caller);
  } catch (const std::bad_alloc&) {
    message_ = "a process is not profiled, since the collector ran out of memory; raise `ulimit -v`";
  } catch (const profile::Error& error) {
    message_ = error.what();
  }
}

void Host::attach(const Caller& caller) {
  auto follower = std::make_unique<Follower>(caller.pid, caller.memory.get(), binaries_);
  const profile::Identity& identity = follower->identity();
  const SharedView& view = follower->view();
  if (!output_) {
    output_.emplace(*follower);
    const sampler::Header& header = view.header();
    wishes_ = {header.wanted_engine, header.wanted_period, view.text(header.events),
               view.text(header.presets)};
  }
  const auto parent = followed_.find(static_cast<int>(identity.parent_pid));
  const bool is_inherited = parent != followed_.end() &&
                            parent->second.follower->identity().rank == identity.rank &&
                            parent->second.follower->identity().world == identity.world;
  const Nanos time = now();
  followed_[caller.pid] = {.follower = std::move(follower),
                           .is_first_of_rank = identity.rank && !is_inherited,
                           .interval = first_interval,
                           .next_round = time + first_interval,
                           .last_checkpoint = time,
                           .last_rewrite = time};
  set_flags();
  give_orders(!wishes_.events.empty() || !wishes_.presets.empty());
}

// A process that ends within its first round needs no perf event, so none is opened before then.
void Host::give_orders(bool is_urgent) {
  if (!sources_ && !choosing_.valid() && is_urgent && !stopped_) {
    choosing_ = std::async(std::launch::async | std::launch::deferred, choose_sources, wishes_);
  }
  if (choosing_.valid() && choosing_.wait_for(std::chrono::seconds(0)) != std::future_status::timeout) {
    attempt([&] { sources_ = choosing_.get(); });
    choosing_ = {};
  }
  for (auto& [pid, followed] : followed_) {
    if (sources_ && !followed.follower->has_orders()) followed.follower->give_orders(*sources_);
  }
}

void Host::visit(Followed& followed, bool must_checkpoint) {
  Follower& follower = *followed.follower;
  if (!follower.has_orders()) give_orders(true);
  const Nanos time = now();
  double fullest = 0;
  attempt([&] {
    fullest = follower.drain();
    if (followed.is_first_of_rank || follower.recorder().has_samples()) output_->prepare();
    const Nanos age = time - std::min(time, follower.start());
    const Nanos next_chance = time + std::min(2 * followed.interval, longest_interval) - 50 * millisecond;
    if (must_checkpoint || next_chance > followed.last_checkpoint + checkpoint_interval(age)) {
      follower.observe();
      checkpoint(followed, false);
    } else if (age < longest_interval && fullest < 0.1) {
      follower.observe();
    }
  });
  if (fullest > 0.3) followed.interval = std::max(followed.interval / 2, first_interval);
  if (fullest < 0.12) followed.interval = std::min(followed.interval * 2, longest_interval);
  followed.next_round = (time / followed.interval + 1) * followed.interval;
}

void Host::checkpoint(Followed& followed, bool is_last) {
  Follower& follower = *followed.follower;
  const Nanos start = followed.last_checkpoint = now();
  const bool is_rank =
      follower.view().header().mpi_init != 0 ||
      (followed.is_first_of_rank && follower.view().header().life != sampler::Life::replacing);
  if (!followed.file && !follower.recorder().has_samples() && !is_rank) return;
  const bool is_first = !followed.file;
  if (is_first) followed.file.emplace(output_->process_path(follower));

  const Nanos writing = now();
  const profile::Process changes = follower.take_checkpoint();
  const bool is_due = followed.file->outgrown() && start > followed.last_rewrite + shortest_rewrite_interval;
  try {
    if (is_last || is_due || !followed.file->written()) {
      output_->check_owner();
      followed.file->rewrite(follower.total());
      followed.last_rewrite = start;
    } else {
      followed.file->append(changes);
    }
  } catch (const profile::Error&) {
    output_->check_owner(0);  // If the folder has gone, that is the cause to give.
    throw;
  }
  has_news_ = true;
  if (is_last) {
    output_->timings.note("collect_process_samples", "SAMPLER", start - std::min(start, follower.start()));
    if (followed.checkpoint_time > 0)
      output_->timings.note("collect_process_samples", "write-checkpoints", followed.checkpoint_time);
    output_->timings.note("collect_process_samples", "copy-sampler-files", now() - writing);
  }
  followed.checkpoint_time += now() - writing;
  if (std::string notice = output_->take_notice(); !notice.empty()) message_ = std::move(notice);
  if (is_first) set_flags();
}

void Host::finish(int pid, ProcessState state) {
  Followed followed = std::move(followed_.extract(pid).mapped());
  attempt([&] {
    followed.follower->end(state);
    checkpoint(followed, true);
    if (followed.file) binaries_.add_addresses(followed.follower->total());
  });
  if (state == ProcessState::exited) {
    followed.follower->bid_farewell(Farewell::saved);
    leaving_.push_back(std::move(followed.follower));
  }
  set_flags();
}

// The last process to leave waits for the names, while its binaries and its batch job still exist.
void Host::conclude() {
  if (has_news_ && (followed_.empty() || !flushers_.empty())) {
    has_news_ = false;
    attempt([&] {
      for (const auto& [pid, followed] : followed_) binaries_.add_addresses(followed.follower->total());
      output_->write_collection(binaries_, sources_ ? sources_->warnings : std::vector<std::string>());
    });
  }
  for (const std::unique_ptr<Follower>& follower : std::exchange(leaving_, {})) {
    follower->bid_farewell(Farewell::done,
                           follower->view().header().can_print ? std::exchange(message_, {}) : "");
  }
  exiting_.clear();
  for (const Caller& caller : std::exchange(flushers_, {})) {
    const std::string message = static_cast<char>(stopped_) + std::exchange(message_, {});
    ::send(caller.socket.get(), message.data(), message.size(), MSG_NOSIGNAL);
  }
}

// The witness is the oldest process that is likely to wait for us, and so to notice if we are gone.
void Host::set_flags() {
  const bool is_awaited = !message_.empty() || (output_ && output_->has_files() && !stopped_);
  const auto preference = [](const auto& entry) {
    return std::pair(!entry.second.file.has_value(), entry.second.follower->start());
  };
  const auto witness = std::ranges::min_element(followed_, {}, preference);
  for (auto& [pid, followed] : followed_) {
    sampler::Header& header = followed.follower->view().header();
    header.stopped = stopped_;
    header.awaited = is_awaited;
    header.witness = pid == witness->first && !stopped_;
  }
}

}  // namespace ov::collector
