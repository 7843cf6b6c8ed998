#include "launcher/collect/options.h"

#include <wordexp.h>

#include <memory>
#include <optional>

#include "base/nearest_word.h"
#include "launcher/collect/messages.h"

namespace ov::launcher {
namespace {

struct CollectOption {
  char letter;
  std::string_view name;
  std::string_view value;     // Empty for a flag.
  std::string_view variable;  // Empty for one of lprof's that asks for what is always done.
  std::string_view help;
  bool repeats = false;
};

constexpr CollectOption collect_options[] = {
    {'o', "xp", "DIR", "OVCOLLECT_XP", "Experiment folder (default: a new one named after the program)"},
    {0, "replace", "", "OVCOLLECT_REPLACE", "Overwrite an earlier experiment"},
    {'F', "rate", "HZ", "OVCOLLECT_RATE",
     "A fixed number of samples per second (default: 193, falling to 25)"},
    {0, "engine", "NAME", "OVCOLLECT_ENGINE", "auto (default), perf or timer"},
    {'e', "event", "NAME[@PERIOD]", "OVCOLLECT_EVENT", "Also sample this event; repeatable", true},
    {'p', "profile", "NAME", "OVCOLLECT_PROFILE", "Also sample a preset list of events; repeatable", true},
    {0, "with-FLOPS", "", "OVCOLLECT_WITH_FLOPS", "Also count floating-point operations"},
    {0, "delay", "SECONDS", "OVCOLLECT_DELAY", "Start sampling after this long"},
    {0, "sample-ranks", "LIST", "OVCOLLECT_SAMPLE_RANKS", "Sample only these ranks, such as 0,4-7"},
    {0, "no-mpi-counts", "", "OVCOLLECT_NO_MPI_COUNTS", "Only sample MPI calls; don't count or time them"},
    {0, "no-io-counts", "", "OVCOLLECT_NO_IO_COUNTS", "Don't count calls on files, or store their paths"},
    {0, "mpi-command", "COMMAND", "OVCOLLECT_MPI_COMMAND", "The launcher to put before the program"},
    {0, "timings", "", "OVCOLLECT_TIMINGS", "Print the collector's phase timings after the run"},
    {'q', "quiet", "", "OVCOLLECT_QUIET", "No summary; warnings only"},
    {0, "tpp", "COUNT"},
    {0, "ldi", "LIBRARIES"},
    {0, "_caller", "NAME"},
    {0, "collect-topology", ""},
    {0, "collect-CPU-time-intervals", ""},
};

struct SpeltOption {
  const CollectOption* option = nullptr;
  std::optional<std::string> value;
};

// --name[=value] and -x[value], and lprof's -name[=value], name=value and -x=value.
SpeltOption recognise_option(std::string_view word) {
  const std::size_t dashes = word.starts_with("--") ? 2 : word.starts_with('-') ? 1 : 0;
  word.remove_prefix(dashes);
  const std::size_t equals = word.find('=');
  const std::string_view name = word.substr(0, equals);
  std::optional<std::string> value;
  if (equals != std::string_view::npos) value = word.substr(equals + 1);
  if (name.empty() || (dashes == 0 && !value)) return {};
  for (const CollectOption& option : collect_options) {
    if (name == option.name || (dashes < 2 && name.size() == 1 && name[0] == option.letter))
      return {&option, value};
  }
  for (const CollectOption& option : collect_options) {
    if (dashes == 1 && word[0] == option.letter && !option.value.empty()) {
      return {&option, std::string(word.substr(1))};
    }
  }
  return {};
}

[[noreturn]] void refuse_unknown_option(const std::string& word) {
  Words names = {"--help", "--version"};
  for (const CollectOption& option : collect_options) names.push_back("--" + std::string(option.name));
  const std::string name = word.substr(0, word.find('='));
  const std::string nearest = nearest_word(name, names);
  throw Refusal("unknown option " + name + ". " +
                (nearest.empty() ? "See ovcollect --help" : "Did you mean " + nearest + "?"));
}

}  // namespace

CommandLine parse_command_line(const Words& arguments) {
  CommandLine line;
  auto next = arguments.begin();
  while (next != arguments.end()) {
    const std::string& word = *next++;
    if (word == "--") break;
    line.help = word == "-h" || word == "--help";
    line.version = word == "-V" || word == "--version";
    if (line.help || line.version) return line;

    auto [option, value] = recognise_option(word);
    if (option == nullptr && word.starts_with('-')) refuse_unknown_option(word);
    if (option == nullptr) {
      --next;
      break;
    }
    if (!value && option->value.empty()) value = "1";
    // A value that starts with a dash is the next option, and this one's value was forgotten.
    if (!value && next != arguments.end() && !next->starts_with('-')) value = *next++;
    if (option->variable.empty()) continue;
    if (!value || value->empty()) {
      throw Refusal(word + " needs a value: write --" + std::string(option->name) + "=" +
                    std::string(option->value.empty() ? "1" : option->value));
    }
    std::string& variable = line.variables[std::string(option->variable)];
    variable = option->repeats && !variable.empty() ? variable + "," + *value : *value;
  }
  line.command.assign(next, arguments.end());
  if (line.command.empty()) {
    throw Refusal("no command to profile. Put it after --, as in: ovcollect -- mpirun -n 4 ./app");
  }
  return line;
}

Words split_mpi_command(const std::string& text) {
  wordexp_t expanded{};
  if (wordexp(text.c_str(), &expanded, WRDE_NOCMD) != 0) {
    throw Refusal("--mpi-command has an open quote or a shell operator: " + text +
                  ". Give one plain command, such as \"mpirun -n 4\"");
  }
  const std::unique_ptr<wordexp_t, void (*)(wordexp_t*)> owner(&expanded, wordfree);
  return {expanded.we_wordv, expanded.we_wordv + expanded.we_wordc};
}

std::string help_text() {
  std::string text = R"(ovcollect: a sampling profiler for MPI+OpenMP programs

Collect:
  ovcollect [options] -- mpirun -n 80 ./app      around the launcher
  srun -n 80 ovcollect [options] -- ./app        inside it

Options (each is also a variable: --sample-ranks is OVCOLLECT_SAMPLE_RANKS):
)";
  for (const CollectOption& option : collect_options) {
    if (option.help.empty()) continue;
    std::string usage =
        option.letter != 0 ? std::string{' ', ' ', '-', option.letter, ','} : std::string(5, ' ');
    usage.append(" --").append(option.name).append(" ").append(option.value).resize(30, ' ');
    text.append(usage).append(option.help).append("\n");
  }
  return text + R"(  -h, --help                  Print this text
  -V, --version               Print the version

Other commands (each has its own --help):
  ovcollect report DIR...     Show where the time went, or compare runs
  ovcollect scale ...         Run a scaling study
  ovcollect events            List this host's events and presets
  ovcollect doctor            Say what this host allows, and how to get more
)";
}

}  // namespace ov::launcher
