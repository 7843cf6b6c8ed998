#include "launcher/scale/scale.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <fstream>

#include "job/launch.h"
#include "job/settings.h"
#include "launcher/collect/child.h"
#include "launcher/collect/messages.h"
#include "launcher/events/events_command.h"
#include "launcher/report_command.h"
#include "launcher/scale/study_folder.h"
#include "profile/file.h"
#include "profile/folder.h"
#include "report/strings.h"

namespace ov::launcher {
namespace {

namespace fs = std::filesystem;
using analysis::Attempt;
using profile::Error;
using State = Attempt::State;

constexpr std::size_t log_lines_shown = 5;
constexpr std::uintmax_t log_bytes_searched = 1000;

// What would be refused in every run is refused once, before the first.
void check_collect_options(const ScaleRequest& request) {
  Words arguments = request.collect_options;
  arguments.insert(arguments.end(), {"--", "command"});
  const CommandLine line = parse_command_line(arguments);
  if (line.command.size() != 1)
    throw Error("the command goes after --, as in: ovcollect scale --ranks 1,2 -- mpirun -n {ranks} ./app");
  if (line.variables.contains("OVCOLLECT_XP")) throw Error("name the study's folder with -o");
  for (const auto& [name, value] : line.variables) setenv(name.c_str(), value.c_str(), 1);
  const job::Settings settings = job::read_settings();
  if (settings.error[0] != '\0') throw Error(settings.error);
  check_event_names(settings.events, settings.presets);
  for (const auto& [name, value] : line.variables) unsetenv(name.c_str());
}

Series requested_series(const ScaleRequest& request) {
  if (!request.config.empty()) {
    if (!request.command.empty() || request.lists != SeriesLists{})
      throw Error(
          "-c gives the runs and their commands. Use it alone, or use --ranks and --threads with a command");
    return series_from_config(request.config);
  }
  if (request.command.empty())
    throw Error(
        "no runs. Give -c config.json, or lists and a command: --ranks 1,2,4 -- mpirun -n {ranks} ./app");
  return series_from_lists(request.lists, request.command,
                           fmt::format("{} {}", fmt::join(request.collect_options, " "), request.submit));
}

// Why a step is not to be started. Empty if it is.
std::string_view reason_to_skip(const ScaleRequest& request, const Attempt& attempt) {
  if (request.replace) return {};
  const State state = attempt.state();
  if (state == State::finished) return "has finished; --replace runs it again";
  const bool pending =
      state == State::queued || (state == State::unfinished && fs::exists(attempt.submitted));
  return pending && !request.requeue ? "is queued or running; if it was cancelled, add --requeue" : "";
}

void print_dry_run(const ScaleRequest& request, const StudyLayout& layout) {
  report::write_to_descriptor(STDOUT_FILENO, "standard output", [&](report::Output& output) {
    output.print("Study: {}\n", report::printable(layout.folder.native()));
    for (const ScaleStep& step : layout.steps) {
      const std::string_view skip = reason_to_skip(request, step.attempt);
      output.print("{}: {}\n", report::printable(step.attempt.name),
                   skip.empty() ? report::printable(step.summary) : skip);
      if (skip.empty() && !step.submit.empty())
        output.print("  queued by: {}\n", report::printable(step.submit));
    }
  });
}

// Leaves the data, which the next run replaces, but nothing that says it finished.
void forget_attempt(const Attempt& attempt) {
  if (auto manifest = analysis::manifest_in(attempt.experiment); manifest && manifest->exit_status) {
    manifest->exit_status.reset();
    profile::write_file(attempt.experiment / profile::manifest_name, *manifest);
  }
}

void show_end_of_log(const fs::path& path) {
  std::error_code unreadable;
  const std::uintmax_t size = fs::file_size(path, unreadable);
  std::ifstream log(path);
  if (!unreadable && size > log_bytes_searched)
    log.seekg(static_cast<std::streamoff>(size - log_bytes_searched));
  std::deque<std::string> lines;
  for (std::string line; std::getline(log, line);) {
    if (line.find_first_not_of(" -") != std::string::npos) lines.push_back(line);
    if (lines.size() > log_lines_shown) lines.pop_front();
  }
  for (const std::string& line : lines) say("  | " + line);
}

class StudyRunner {
 public:
  StudyRunner(const ScaleRequest& request, const StudyLayout& layout) : request_(request), layout_(layout) {
    std::error_code error;
    fs::create_directories(layout.folder, error);
    const fs::path journal = layout.folder / "study.log";
    journal_ = Descriptor(open(journal.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (!journal_) {
      throw Error(fmt::format("can't write to {}: {}. Choose another folder with -o", layout.folder.native(),
                              error ? error.message() : std::strerror(errno)));
    }
    // Some parallel file systems have no locks, and there the study goes on without.
    if (flock(journal_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      throw Error(fmt::format("another ovcollect scale is running in {}. Wait for it to end",
                              layout.folder.native()));
    analysis::write_plan(layout.folder, layout.plan);
    fs::create_directory(layout.folder / analysis::study_logs_name);
    for (char** entry = environ; *entry != nullptr; ++entry) {
      for (const char* prefix : {"OMP_", "GOMP_", "KMP_", "OVCOLLECT_"}) {
        if (std::string_view(*entry).starts_with(prefix)) note(std::string("inherited: ") + *entry);
      }
    }
  }

  // Returns the number of steps that failed.
  std::size_t run() {
    std::vector<const ScaleStep*> due;
    for (const ScaleStep& step : layout_.steps) {
      const std::string_view skip = reason_to_skip(request_, step.attempt);
      if (!skip.empty()) {
        tell(fmt::format("{} {}", step.attempt.name, skip));
        continue;
      }
      // All at once, so that a study that stops half way never mixes old runs with new.
      forget_attempt(step.attempt);
      fs::remove(step.attempt.log);
      fs::remove(step.attempt.submitted);
      due.push_back(&step);
    }
    if (due.empty() && request_.quiet)
      say("warning: nothing was run, since every run has finished or is queued. --replace runs them again");
    std::size_t failures = 0;
    for (std::size_t i = 0; i < due.size(); ++i) {
      const ScaleStep& step = *due[i];
      const std::string label = fmt::format("[{}/{}] {}", i + 1, due.size(), step.attempt.name);
      profile::replace_file(step.attempt.script, step.script);
      fs::permissions(step.attempt.script, fs::perms::owner_exec, fs::perm_options::add);
      tell(label + ": " + step.summary);
      failures += (step.submit.empty() ? run_here(step.attempt, label) : submit(step, label)) ? 0 : 1;
    }
    return failures;
  }

 private:
  void note(const std::string& text) const {
    const std::string line =
        fmt::format("{:%F %T} {}\n", fmt::localtime(std::time(nullptr)), report::printable(text));
    std::ignore = write(journal_.get(), line.data(), line.size());
  }

  void tell(const std::string& text, bool is_failure = false) const {
    note(text);
    if (is_failure || !request_.quiet) say(text);
  }

  // A program may answer a signal by ending early with status 0, and such a run must not pass for a whole
  // one.
  int run_or_stop(const Words& command, const Attempt* running) const {
    const Parent parent;
    // This program ignores these two, and the runs must not inherit that.
    for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_DFL);
    const int status = parent.run(command);
    for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
    // Under nohup, a hang-up stops nothing.
    if (const int signal = parent.stop_signal(); signal != 0 && std::signal(signal, SIG_IGN) != SIG_IGN) {
      if (running != nullptr) forget_attempt(*running);
      tell("interrupted. The same command resumes the study", true);
      end_like(signal);
    }
    return status;
  }

  bool run_here(const Attempt& attempt, const std::string& label) const {
    const int status = shell_status(run_or_stop({"/bin/sh", fs::absolute(attempt.script)}, &attempt));
    if (status == 0 && attempt.state() == State::finished) {
      const auto wall = analysis::manifest_in(attempt.experiment).value_or(profile::Manifest{}).wall;
      tell(label + " finished in " + analysis::duration_text(static_cast<double>(wall.value_or(0))));
      return true;
    }
    tell(fmt::format("{} failed with status {}. Its output is in {}", label, status, attempt.log.native()),
         true);
    show_end_of_log(attempt.log);
    return false;
  }

  bool submit(const ScaleStep& step, const std::string& label) const {
    note(label + " is queued by: " + step.submit);
    const int status = shell_status(run_or_stop({"/bin/sh", "-c", step.submit}, nullptr));
    if (status == 0) profile::replace_file(step.attempt.submitted, step.submit + '\n');
    if (status != 0)
      tell(fmt::format("{} was not queued: `{}` ended with status {}", label, step.submit, status), true);
    return status == 0;
  }

  const ScaleRequest& request_;
  const StudyLayout& layout_;
  Descriptor journal_;
};

}  // namespace

int run_scale(const ScaleRequest& request) {
  check_collect_options(request);
  const Series series = requested_series(request);
  for (const std::string& warning : series.warnings) say("warning: " + warning);
  const StudyLayout layout = lay_out_study(request, series);
  if (request.dry_run) {
    print_dry_run(request, layout);
    return 0;
  }
  const std::size_t failures = StudyRunner(request, layout).run();

  const std::string folder = (layout.folder.native().starts_with('-') ? "./" : "") + layout.folder.native();
  const bool any_finished = std::ranges::any_of(
      layout.steps, [](const ScaleStep& step) { return step.attempt.state() == State::finished; });
  if (request.submit.empty() && any_finished) run_study_summary(folder, request.quiet);
  if (failures > 0) {
    say(fmt::format("{} failed. The same command tries {} again", report::counted(failures, "run"),
                    failures == 1 ? "it" : "them"));
  }
  if (!request.quiet && (any_finished || failures < layout.steps.size()))
    say(fmt::format("to see the runs that have finished: ovcollect report {}", shell_quoted(folder)));
  return failures == 0 ? 0 : 1;
}

}  // namespace ov::launcher
