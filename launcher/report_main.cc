// ovcollect-report: the subcommands that need the analysis. They are a program of their own so that
// collecting never pays for loading its libraries.
#include <malloc.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstdio>

#include "job/settings.h"
#include "launcher/collect/messages.h"
#include "launcher/events/events_command.h"
#include "launcher/report_command.h"
#include "launcher/scale/scale.h"
#include "report/strings.h"

namespace ov::launcher {
namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;
constexpr int slower_status = 3;

std::vector<std::string> names_of(const auto& choices) {
  std::vector<std::string> names;
  for (const auto& choice : choices) names.emplace_back(choice.name);
  return names;
}

// CLI11 would read 010 as octal, and let -1 wrap around.
template <class Number>
CLI::Option* add_number(CLI::App& command, const std::string& name, Number& number, const std::string& help,
                        std::uint32_t least = 0) {
  const auto parse = [&number, name, least](const std::string& text) {
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || value < least) {
      throw CLI::ValidationError(name, fmt::format("'{}' is not a whole number from {} up", text, least));
    }
    number = value;
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("N");
}

// It may end in a per cent sign.
CLI::Option* add_percentage(CLI::App& command, const std::string& name, std::optional<double>& pct,
                            double most, const std::string& help) {
  const auto parse = [&pct, name, most](const std::string& text) {
    const char* const last = text.data() + text.size() - (text.ends_with('%') ? 1 : 0);
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), last, value);
    if (error != std::errc() || end != last || !std::isfinite(value) || value < 0 || value > most) {
      throw CLI::ValidationError(name,
                                 fmt::format("'{}' is not a percentage from 0 {}", text,
                                             std::isfinite(most) ? fmt::format("to {:g}", most) : "up"));
    }
    pct = value;
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("PERCENT");
}

// It may end in "s".
CLI::Option* add_moment(CLI::App& command, const std::string& name, std::optional<std::uint64_t>& micros,
                        const std::string& help) {
  const auto parse = [&micros, name](const std::string& text) {
    constexpr double latest = 1e9;  // Later than any run's end.
    const char* const last = text.data() + text.size() - (text.ends_with('s') ? 1 : 0);
    double seconds = 0;
    const auto [end, error] = std::from_chars(text.data(), last, seconds);
    if (error != std::errc() || end != last || !std::isfinite(seconds) || seconds < 0) {
      throw CLI::ValidationError(
          name, fmt::format("'{}' is not a number of seconds from the start of the run, such as 2.5", text));
    }
    micros = std::llround(std::min(seconds, latest) * 1e6);
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("SECONDS");
}

CLI::Option* add_name(CLI::App& command, const std::string& name, std::optional<std::string>& chosen,
                      const std::string& help) {
  const auto parse = [&chosen, name](const std::string& text) {
    if (text.empty()) throw CLI::ValidationError(name, "the name is empty");
    chosen = text;
  };
  return command.add_option_function<std::string>(name, parse, help);
}

void refuse_empty_span(const analysis::Scope& scope) {
  if (!scope.to || *scope.to > scope.from.value_or(0)) return;
  throw CLI::ValidationError(
      "--to",
      fmt::format("the span ends at {:g} s, which is not after its start at {:g} s",
                  static_cast<double>(*scope.to) / 1e6, static_cast<double>(scope.from.value_or(0)) / 1e6));
}

// An option that may be repeated, with one value each time, so that a folder can follow it.
CLI::Option* add_repeated(CLI::App& command, const std::string& name,
                          const std::function<void(const std::string&)>& add, const std::string& help) {
  return command.add_option_function<std::string>(name, add, help)->trigger_on_parse();
}

CLI::Option* add_pairs(CLI::App& command, const std::string& name, const std::string& shape,
                       const std::function<void(std::string, std::string)>& add, const std::string& help) {
  const auto split = [=](const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == text.size()) {
      throw CLI::ValidationError(name, fmt::format("'{}' is not of the form {}", text, shape));
    }
    add(text.substr(0, equals), text.substr(equals + 1));
  };
  return add_repeated(command, name, split, help)->type_name(shape);
}

void add_scope_options(CLI::App& command, analysis::Scope& scope) {
  const std::string group = "Scope (figures then cover only that part of the job)";
  command
      .add_option_function<std::string>(
          "--host", [&](const std::string& host) { scope.host = host; }, "One host")
      ->type_name("NAME")
      ->group(group);
  add_number(command, "--launch", scope.world, "One mpirun or job step of several, counted from 1", 1)
      ->group(group);
  add_number(command, "--rank", scope.rank, "One MPI rank")->group(group);
  add_number(command, "--pid", scope.pid, "One process")->group(group);
  add_number(command, "--thread", scope.omp_thread, "The OpenMP threads with this number")->group(group);
  add_number(command, "--tid", scope.tid, "One thread, by its id")->group(group);
  add_moment(command, "--from", scope.from, "From this long after the first process started")->group(group);
  add_moment(command, "--to", scope.to, "Up to this long after the first process started")->group(group);
  add_name(command, "--under", scope.under, "The time with this function on the stack")
      ->type_name("FUNCTION")
      ->group(group);
  add_name(command, "--region", scope.region, "The time inside this named region")
      ->type_name("NAME")
      ->group(group);
}

void add_table_options(CLI::App& command, ReportRequest& request) {
  const std::string group = "Tables";
  report::Arrangement& arrangement = request.view_options.arrangement;
  auto* sort = command.add_option("--sort", arrangement.sort, "Sort by this column, named as in CSV")
                   ->type_name("COLUMN")
                   ->group(group);
  command.add_flag("--reverse", arrangement.reverse, "Sort the other way")->needs(sort)->group(group);
  add_repeated(
      command, "--filter", [&](const std::string& pattern) { arrangement.filters.push_back(pattern); },
      "Only rows whose name or file contains this text, or matches it as a shell pattern")
      ->type_name("PATTERN")
      ->group(group);
  add_repeated(
      command, "--module", [&](const std::string& pattern) { arrangement.modules.push_back(pattern); },
      "The same, by executable or library")
      ->type_name("PATTERN")
      ->group(group);
  command.add_option("--columns", arrangement.columns, "Show these columns beside the main ones, or 'all'")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B")
      ->group(group);
  add_percentage(command, "--threshold", request.threshold_pct, 100,
                 "Leave out what has less than this share (text: 0.01, or 0.5 for tree and source)")
      ->group(group);
  add_number(command, "--limit", arrangement.limit, "Show this many rows, with those under them; 0 for all")
      ->group(group);
  add_number(command, "--depth", arrangement.depth, "Show this many levels", 1)->group(group);
  command
      .add_flag("--callers", request.view_options.tables.inverted,
                "Invert the tree: hot functions first, then their callers")
      ->group(group);
  command
      .add_flag_function(
          "--unfold,!--fold", [&](std::int64_t count) { request.fold_runtimes = count < 0; },
          "Show the functions inside MPI, OpenMP and Python (default for JSON, CSV and exports), or only the "
          "calls that the program makes (text, HTML, several runs)")
      ->group(group);
  add_number(command, "--width", request.width, "Fit text to this width, not the terminal's", 40)
      ->group(group);
}

void add_meaning_options(CLI::App& command, ReportRequest& request) {
  const std::string group = "Categories and sources";
  report::SourceOptions& source = request.view_options.tables.source;
  add_pairs(
      command, "--category", "NAME=PATTERN",
      [&](std::string name, std::string pattern) {
        request.analysis.categories.push_back({std::move(name), std::move(pattern)});
      },
      "Count libraries whose file name matches, such as 'PETSc=libpetsc*', in a category")
      ->group(group);
  add_pairs(
      command, "--source-map", "OLD=NEW",
      [&](std::string from, std::string to) {
        source.mappings.push_back({std::move(from), std::move(to)});
      },
      "Sources that were compiled under OLD are now under NEW")
      ->group(group);
  command
      .add_flag_callback(
          "--no-source", [&] { source.read = false; }, "Keep source text and assembly out of the report")
      ->group(group);
}

void add_report_command(CLI::App& app, int& status) {
  const auto request = std::make_shared<ReportRequest>();
  CLI::App& command = *app.add_subcommand("report", "Show where the time of an experiment went");
  command.add_option("DIR", request->folders, "An experiment; several, or a study, are shown side by side")
      ->required()
      ->type_name("");
  const auto add_choice = [&](const std::string& name, std::string& choice,
                              const std::vector<std::string>& names) {
    return command
        .add_option(
            name, choice,
            fmt::format("{} (default), {}", names.front(), fmt::join(names.begin() + 1, names.end(), ", ")))
        ->check(CLI::IsMember(names).description(""));
  };
  add_choice("--view", request->view, names_of(report::views()))->type_name("VIEW");
  add_choice("--format", request->format, names_of(report::formats()))->type_name("FORMAT");
  command.add_option("-o,--output", request->output, "Write to this file, not to standard output")
      ->type_name("FILE");
  const auto clock = std::make_shared<std::string>();
  add_choice("--clock", *clock, {"cpu", "wall"})
      ->type_name("CLOCK")
      ->description("cpu (default), or wall to count blocked time too");
  command.add_flag("--weak", request->weak,
                   "The runs are a weak scaling study: the work grew with the workers");
  add_percentage(command, "--fail-if-slower", request->slowdown_limit_pct, HUGE_VAL,
                 "With two runs: exit with 3 if the second is slower by more than this, or didn't end well");
  command.add_flag("--measure-roofs", request->analysis.measure_roofs,
                   "Time this host's arithmetic, caches and memory, for the roofline");
  add_scope_options(command, request->analysis.scope);
  add_table_options(command, *request);
  add_meaning_options(command, *request);
  command.callback([request, clock, &status] {
    refuse_empty_span(request->analysis.scope);
    request->chose_clock = !clock->empty();
    if (*clock == "wall") request->analysis.clock = analysis::Clock::wall;
    if (!run_report(*request)) status = slower_status;
  });
}

void add_summary_command(CLI::App& app) {
  CLI::App& command =
      *app.add_subcommand("summary", "Print what follows a run, on standard error")->group("");
  const CLI::Option* folder = command.add_option("DIR")->description("The experiment")->required();
  const CLI::Option* timings = command.add_flag("--timings")->description("Also the phase timings");
  const CLI::Option* quiet = command.add_flag("--quiet")->description("Only warnings, and any timings");
  command.callback([=] { run_summary(folder->as<std::string>(), timings->count() > 0, quiet->count() > 0); });
}

void add_series_options(CLI::App& command, ScaleRequest& request) {
  const auto add_text = [&](const std::string& name, std::string& text, const char* type, const char* help) {
    return command.add_option(name, text, help)->type_name(type)->group("Runs");
  };
  SeriesLists& lists = request.lists;
  add_text("--ranks", lists.ranks, "LIST", "Values of {ranks}, such as 1,2,4");
  add_text("--threads", lists.threads, "LIST",
           "Values of {threads} and OMP_NUM_THREADS, each run at every rank count");
  add_text("--nodes", lists.nodes, "LIST", "Values of {nodes}: one, or one for each rank count (default: 1)");
  add_text("--ranks-per-node", lists.ranks_per_node, "N", "Derive {nodes} from {ranks}")->excludes("--nodes");
  add_repeated(
      command, "--set", [&](const std::string& values) { lists.values.push_back(values); },
      "Values of {NAME}: one for each run, or for each rank count")
      ->type_name("NAME=LIST")
      ->group("Runs");
  add_text("--names", lists.names, "LIST", "A name for each run (default: RANKSxTHREADS)");
  add_text("-c,--config", request.config, "FILE", "Take the runs from ONE View's config.json instead");
  add_number(command, "--repeat,--repeats", request.repeats, "Repeat each run N times, and report the spread",
             1)
      ->group("Runs");
}

// `job` is what followed "--". CLI11 would take some of its words apart.
void add_scale_command(CLI::App& app, const Words& job, int& status) {
  const auto request = std::make_shared<ScaleRequest>(ScaleRequest{.command = job});
  CLI::App& command =
      *app.add_subcommand("scale", "Run a program at several sizes, and show what stops scaling");
  command.allow_extras()->footer(
      R"(The command follows --, and may hold {ranks}, {threads}, {workers}, {nodes}, {name}, or a
multiple such as {ranks*1000}. Options of ovcollect itself, such as -F and -e, apply to every run.

  ovcollect scale --ranks 1,2,4 --threads 1,2 -- mpirun -n {ranks} ./app)");
  command.add_option("-o,--xp", request->folder, "The study's folder. One that is unfinished is resumed")
      ->type_name("DIR");
  command.add_flag("--weak", request->weak, "The work grows with the workers");
  command
      .add_option("--submit", request->submit,
                  "Queue each run with this, such as 'sbatch -N {nodes} -n {ranks}'")
      ->type_name("COMMAND");
  command.add_flag("--requeue", request->requeue, "Also start runs that were queued and have not ended");
  command.add_flag("--replace", request->replace, "Run finished runs again");
  command.add_flag("--dry-run", request->dry_run, "Print the commands, and run nothing");
  command.add_flag("-q,--quiet", request->quiet, "No progress or summary; warnings and failures only");
  add_series_options(command, *request);
  command.callback([request, &command, &status] {
    request->collect_options = command.remaining();
    status = run_scale(*request);
  });
}

void add_events_command(CLI::App& app) {
  const auto request = std::make_shared<EventsRequest>();
  CLI::App& command = *app.add_subcommand("events", "List this host's events and presets");
  command.add_option("TEXT", request->filter, "Only those whose name or description contains this text")
      ->type_name("");
  command.add_flag("--all", request->all, "Also the events that this host cannot count");
  command.add_option("--format", request->format, "text (default), json, csv")
      ->check(CLI::IsMember({"text", "json", "csv"}).description(""))
      ->type_name("FORMAT");
  command.callback([request] { list_events(*request); });
  app.add_subcommand("check-events", "Refuse unknown names in the OVCOLLECT_* variables")
      ->group("")
      ->callback([] {
        const job::Settings settings = job::read_settings();
        check_event_names(settings.events, settings.presets);
      });
}

int fail(int status, const std::string& message) {
  std::fputs(fmt::format("ovcollect: {}\n", report::printable(message)).c_str(), stderr);
  return status;
}

int run_subcommand(int argc, char** argv) {
  CLI::App app("Reports on ovcollect's experiments", "ovcollect");
  app.require_subcommand(1);

  int status = 0;
  add_report_command(app, status);
  add_summary_command(app);
  char** const end = argv + argc;
  char** const dashes =
      argc > 1 && argv[1] == std::string_view("scale") ? std::find(argv, end, std::string_view("--")) : end;
  add_scale_command(app, Words(dashes == end ? end : dashes + 1, end), status);
  add_events_command(app);
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const Refusal& refusal) {
    say_once(refusal);
    return refusal.status;
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    return fail(usage_status, fmt::format("{}; see `ovcollect {}--help`", error.what(),
                                          chosen.empty() ? "" : chosen.front()->get_name() + ' '));
  }
  return status;
}

}  // namespace
}  // namespace ov::launcher

int main(int argc, char** argv) {
  using namespace ov::launcher;
  // A write that fails then returns, and the unfinished file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  // Keep freed memory, so that reading the next process file causes no new page faults.
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
  ::mallopt(M_MMAP_THRESHOLD, 16 << 20);
  try {
    return run_subcommand(argc, argv);
  } catch (const ov::report::ClosedPipe&) {
    return 0;
  } catch (const std::bad_alloc&) {
    const bool is_report = argc > 1 && argv[1] == std::string_view("report");
    return fail(failure_status,
                is_report
                    ? "out of memory; narrow the report with --host or --rank, or run it on a larger machine"
                    : "out of memory");
  } catch (const std::exception& error) {
    return fail(failure_status, error.what());
  }
}
