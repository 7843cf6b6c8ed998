#include "collector/loops/in_child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

namespace ov::collector {
namespace {

// The answer follows its length, since an exit status is lost where SIGCHLD is ignored.
using AnswerLength = std::uint64_t;

[[noreturn]] void answer_parent(const std::function<std::string()>& work, unsigned cpu_seconds,
                                int pipe) try {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // A core file would hold the application's registers.
  const rlimit no_core{0, 0}, cpu{cpu_seconds, cpu_seconds};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::setrlimit(RLIMIT_CPU, &cpu);
  std::string answer = work();
  const AnswerLength length = answer.size();
  answer.insert(0, reinterpret_cast<const char*>(&length), sizeof length);
  for (std::string_view rest = answer; !rest.empty();) {
    const ssize_t written = ::write(pipe, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) break;
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
  ::_exit(0);
} catch (...) {
  ::_exit(1);
}

}  // namespace

ChildWork::ChildWork(const std::function<std::string()>& work, unsigned cpu_seconds) {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) return;
  from_child_ = Descriptor(ends[0]);
  const Descriptor to_parent(ends[1]);
  child_ = ::fork();
  if (child_ != 0) return;
  from_child_ = {};
  answer_parent(work, cpu_seconds, to_parent.get());
}

// A child that has begun to answer ends by itself, and where SIGCHLD is ignored its id may be free by now.
ChildWork::~ChildWork() {
  if (!has_started()) return;
  if (!ends_within({})) ::kill(child_, SIGKILL);
  from_child_ = {};
  while (::waitpid(child_, nullptr, 0) < 0 && errno == EINTR) continue;
}

bool ChildWork::ends_within(std::chrono::milliseconds time) const {
  pollfd pipe{from_child_.get(), POLLIN, 0};
  return !has_started() || ::poll(&pipe, 1, static_cast<int>(time.count())) > 0;
}

std::optional<std::string> ChildWork::answer() {
  if (!has_started()) return std::nullopt;
  std::string answer;
  char buffer[1 << 14];
  for (ssize_t got = 0; (got = ::read(from_child_.get(), buffer, sizeof buffer)) != 0;) {
    if (got < 0 && errno != EINTR) break;
    answer.append(buffer, std::max<ssize_t>(got, 0));
  }
  AnswerLength length = 0;
  answer.copy(reinterpret_cast<char*>(&length), sizeof length);
  if (answer.size() < sizeof length || length != answer.size() - sizeof length) return std::nullopt;
  return answer.substr(sizeof length);
}

std::optional<std::string> run_in_child(const std::function<std::string()>& work, unsigned cpu_seconds) {
  ChildWork child(work, cpu_seconds);
  return child.has_started() ? child.answer() : work();
}

}  // namespace ov::collector
