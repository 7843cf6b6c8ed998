// ONE View's config.json. Its main settings are the first run, and each entry of multiruns_params is another,
// which starts from the main settings.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/compare/plan.h"
#include "base/nearest_word.h"
#include "job/environment.h"
#include "launcher/collect/messages.h"
#include "launcher/scale/json_file.h"
#include "launcher/scale/series.h"
#include "launcher/scale/variables.h"

namespace ov::launcher {
namespace {

namespace fs = std::filesystem;
using Kind = JsonNode::Kind;

constexpr std::string_view word_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
constexpr std::string_view variable_prefix = "envv_";
constexpr std::size_t most_ignored_keys = 50;  // That the warning names.

// People vary a key's case and what joins its words, and ONE View has had several names for some.
std::string usual_key(std::string_view typed) {
  std::string key;
  for (const unsigned char letter : without_blanks(typed))
    key += letter == '-' || letter == ' ' ? '_' : static_cast<char>(std::tolower(letter));
  if (key == "number_processes_per_node") return "number_tasks_nodes";
  return key == "base_run_name" ? "name" : key == "binary" ? "executable" : key;
}

const JsonNode* member_named(const JsonNode& object, std::string_view key) {
  const auto found =
      std::ranges::find(object.children, key, [](const JsonNode& member) { return usual_key(member.key); });
  return found == object.children.end() ? nullptr : &*found;
}

struct RunSettings {
  std::map<std::string, const JsonNode*> values;  // Only those that are set and not empty.
  std::map<std::string, std::optional<std::string>> environment;
  std::size_t environment_bytes = 0;  // Of all that was ever set.

  std::string text(const std::string& key) const { return values.contains(key) ? values.at(key)->text : ""; }
};

class ConfigReader {
 public:
  explicit ConfigReader(const fs::path& file) : file_(file), root_(read_json_file(file)) {}

  Series read() {
    const JsonNode& config = main_object();
    RunSettings base;
    const JsonNode* others = nullptr;
    Series series;
    for (const JsonNode& member : config.children) {
      if (usual_key(member.key) == "multiruns_params") {
        others = &member;
      } else if (usual_key(member.key) == "repetitions") {
        if (!scalar(member).empty()) series.repeats = count(member);
      } else {
        apply(member, base);
      }
    }
    series.program = base.text("executable");
    series.runs.push_back(make_run(base, config));
    base.values.erase("name");
    std::size_t bytes = 0;
    for (const JsonNode* entry : others == nullptr ? std::vector<const JsonNode*>() : objects_in(*others)) {
      if (series.runs.size() == analysis::StudyPlan::max_runs)
        fail(*entry, fmt::format("a study can have {} runs", analysis::StudyPlan::max_runs));
      RunSettings own = base;
      for (const JsonNode& member : entry->children) apply(member, own);
      series.runs.push_back(make_run(own, *entry));
      check_series_size(bytes += series.runs.back().command.size() + own.environment_bytes);
      if (!own.values.contains("name")) number_namesake(series.runs);
    }
    if (!ignored_.empty()) {
      series.warnings.push_back(file_.native() + ignored_note(": "));
    }
    return series;
  }

 private:
  static const Words& run_keys() {
    static const Words keys{"executable",       "run_command",  "mpi_command",        "pinning_command",
                            "number_processes", "number_nodes", "number_tasks_nodes", "dataset",
                            "run_directory",    "name"};
    return keys;
  }

  // Runs may differ in other things than their size.
  static void number_namesake(std::vector<SeriesRun>& runs) {
    SeriesRun& run = runs.back();
    if (std::ranges::count(runs, run.name, &SeriesRun::name) > 1)
      run.placeholders["name"] = run.name += fmt::format("-{}", runs.size());
  }

  std::string position(const JsonNode& node) const {
    return fmt::format("{}, line {}", file_.native(), node.line);
  }

  [[noreturn]] void fail(const JsonNode& node, const std::string& cause) const {
    throw profile::Error(position(node) + ": " + cause);
  }

  void check_size(const JsonNode& node, std::size_t bytes) const {
    if (bytes > SeriesRun::max_bytes) {
      fail(node,
           fmt::format("a run's command, or its variables, can have {} KiB. Put more than that in a script",
                       SeriesRun::max_bytes / 1024));
    }
  }

  const JsonNode& main_object() {
    const JsonNode* inner = member_named(root_, "config");
    const JsonNode& config = inner != nullptr ? *inner : root_;
    if (config.kind != Kind::object) fail(config, R"(expected {"config": {"executable": ...}})");
    for (const JsonNode& member : root_.children) {
      if (&config != &root_ && &member != &config) ignore(member);
    }
    return config;
  }

  void ignore(const JsonNode& member) {
    if (member.key.starts_with('#') || ignored_.size() == most_ignored_keys) return;
    const std::string meant = member.key.size() < 40 ? nearest_word(usual_key(member.key), run_keys()) : "";
    ignored_.insert(meant.empty() || meant == member.key ? member.key : member.key + " (" + meant + "?)");
  }

  // Empty if no key was ignored.
  std::string ignored_note(std::string_view lead) const {
    if (ignored_.empty()) return {};
    return fmt::format("{}these keys are ignored: {}{}{}", lead, fmt::join(ignored_, ", "),
                       ignored_.size() == most_ignored_keys ? ", ..." : "",
                       ignored_.contains("batch_script") ? ". To queue the runs, use --submit" : "");
  }

  const std::string& scalar(const JsonNode& node) const {
    if (node.kind > Kind::scalar) fail(node, fmt::format("\"{}\" must be one text or number", node.key));
    return node.text;
  }

  // A spreadsheet or a script writes 4 as 4.0.
  static std::string without_zero_fraction(const std::string& text) {
    const std::size_t point = text.find('.');
    return point != std::string::npos && text.substr(point) == ".0" ? text.substr(0, point) : text;
  }

  std::uint32_t count(const JsonNode& node) const {
    return parse_count(without_zero_fraction(node.text), position(node) + ": " + node.key);
  }

  // An empty table of ONE View's can come as [] or as {}.
  std::vector<const JsonNode*> objects_in(const JsonNode& list) const {
    if (list.kind != Kind::array && !(list.text.empty() && list.children.empty()))
      fail(list, fmt::format("\"{}\" must be a list, as in [{{...}}, {{...}}]", list.key));
    std::vector<const JsonNode*> objects;
    for (const JsonNode& entry : list.children) {
      if (entry.kind != Kind::object)
        fail(entry, fmt::format("each entry of \"{}\" must be an object, {{...}}", list.key));
      objects.push_back(&entry);
    }
    return objects;
  }

  void set_variable(const std::string& name, const JsonNode& value, RunSettings& run) const {
    if (name.empty() || name.find_first_not_of(word_letters) != std::string::npos ||
        std::isdigit(static_cast<unsigned char>(name[0])) != 0) {
      fail(value, fmt::format("'{}' cannot be the name of a variable", name));
    }
    check_size(value, run.environment_bytes += name.size() + scalar(value).size());
    // Variables that the file has not set so far are left for the run's shell.
    const std::string text =
        fill_variables(value.text, [&](const std::string& used) -> std::optional<std::string> {
          const auto earlier = run.environment.find(used);
          if (earlier == run.environment.end()) return std::nullopt;
          check_size(value, run.environment_bytes += earlier->second.value_or("").size());
          return earlier->second.value_or("");
        });
    run.environment[name] = name == "OMP_NUM_THREADS" ? without_zero_fraction(text) : text;
    if (value.kind == Kind::null) run.environment[name].reset();
  }

  void set_variables(const JsonNode& list, RunSettings& run) const {
    if (list.kind == Kind::object) {
      for (const JsonNode& member : list.children) set_variable(member.key, member, run);
      return;
    }
    for (const JsonNode* entry : objects_in(list)) {
      const JsonNode *name = member_named(*entry, "name"), *value = member_named(*entry, "value");
      if (name == nullptr) fail(*entry, R"(expected {"name": ..., "value": ...})");
      set_variable(scalar(*name), value == nullptr ? JsonNode{.line = name->line} : *value, run);
    }
  }

  void apply(const JsonNode& member, RunSettings& run) {
    const std::string key = usual_key(member.key);
    if (key.starts_with(variable_prefix)) {
      set_variable(std::string(without_blanks(member.key).substr(variable_prefix.size())), member, run);
    } else if (key == "environment_variables") {
      set_variables(member, run);
    } else if (key == "unset_envv") {
      if (!member.text.empty()) set_variable(member.text, {.line = member.line}, run);
      for (const JsonNode& name : member.children) set_variable(name.text, {.line = name.line}, run);
    } else if (std::ranges::count(run_keys(), key) == 0) {
      ignore(member);
    } else if (!scalar(member).empty()) {
      check_size(member, member.text.size());
      run.values[key] = &member;
    } else if (member.kind != Kind::null) {
      run.values.erase(key);
    }
  }

  // A relative path starts in the working folder, as ONE View's do, or else beside the file.
  std::string located(const std::string& typed) const {
    const std::string path = fill_variables(typed, [](const std::string& name) {
      return *job::variable(name.c_str()) != '\0' ? std::optional<std::string>(job::variable(name.c_str()))
                                                  : std::nullopt;
    });
    const fs::path own = path.starts_with("~/") ? job::variable("HOME") + path.substr(1) : path;
    std::error_code unreadable;
    for (const fs::path& candidate : {own, file_.parent_path() / own}) {
      if (fs::exists(candidate, unreadable)) return (fs::current_path() / candidate).lexically_normal();
    }
    return path;
  }

  // For the text between < and >.
  static std::optional<std::string> tag_value(const std::string& name, const RunSettings& run,
                                              const Placeholders& tags, bool for_shell) {
    if (const auto tag = tags.find(usual_key(name)); tag != tags.end())
      return for_shell ? shell_quoted(tag->second) : tag->second;
    const auto variable = run.environment.find(name);
    if (variable == run.environment.end() || !variable->second) return std::nullopt;
    return for_shell ? quoted_with_variables(variable->second.value_or("")) : variable->second;
  }

  // Left in a command, <word> would redirect it, and could overwrite a file. With a space, as in `<in >out`,
  // it may be meant to.
  std::string fill_tags(const RunSettings& run, const std::string& key, const Placeholders& tags,
                        bool for_shell) const {
    const JsonNode& node = *run.values.at(key);
    const std::string tag_letters = std::string(word_letters) + "- ";
    std::string filled;
    for (std::string_view rest = node.text; !rest.empty(); check_size(node, filled.size())) {
      const std::size_t close =
          rest[0] == '<' ? rest.find_first_not_of(tag_letters, 1) : std::string_view::npos;
      const bool is_closed = close != std::string_view::npos && rest[close] == '>';
      const std::string name(is_closed ? rest.substr(1, close - 1) : "");
      const std::optional<std::string> value =
          is_closed ? tag_value(name, run, tags, for_shell) : std::nullopt;
      if (!value && !name.empty() && name.find(' ') == std::string::npos)
        fail(node, fmt::format("<{}> has no value. Set it, or take it out", name));
      const std::string_view taken = rest.substr(0, value ? close + 1 : rest.find('<', 1));
      filled += value.value_or(std::string(taken));
      rest.remove_prefix(taken.size());
    }
    return filled;
  }

  std::string make_command(const RunSettings& settings, const Placeholders& tags) const {
    std::string command;
    for (const char* key : {"pinning_command", "mpi_command"}) {
      if (settings.values.contains(key)) command += fill_tags(settings, key, tags, true) + ' ';
    }
    command += settings.values.contains("run_command") ? fill_tags(settings, "run_command", tags, true)
                                                       : shell_quoted(tags.at("executable"));
    const bool is_script =
        command.find_first_of(";&|\n") != std::string::npos || command.find('=') < command.find(' ');
    return is_script ? "sh -c " + shell_quoted(command) : command;
  }

  SeriesRun make_run(const RunSettings& settings, const JsonNode& owner) const {
    if (!settings.values.contains("executable"))
      fail(owner, "\"executable\" is missing. Name the program to run" + ignored_note("; "));
    const auto number = [&](const std::string& key, std::uint32_t otherwise) {
      return settings.values.contains(key) ? count(*settings.values.at(key)) : otherwise;
    };
    const std::uint32_t ranks = number("number_processes", 1);
    const std::uint32_t nodes = number("number_nodes", 1 + (ranks - 1) / number("number_tasks_nodes", ranks));
    if (ranks > 1 && !settings.values.contains("mpi_command") &&
        usual_key(settings.text("run_command")).find("<number_processes>") == std::string::npos) {
      fail(*settings.values.at("number_processes"),
           R"(nothing starts that many processes. Add "mpi_command": "mpirun -n <number_processes>")");
    }
    Placeholders tags{
        {"executable", located(settings.text("executable"))},
        {"number_processes", std::to_string(ranks)},
        {"number_nodes", std::to_string(nodes)},
        {"number_tasks_nodes", std::to_string(number("number_tasks_nodes", 1 + (ranks - 1) / nodes))}};
    if (settings.values.contains("dataset")) tags["dataset"] = located(settings.text("dataset"));
    const auto threads = settings.environment.find("OMP_NUM_THREADS");
    SeriesRun run =
        sized_run(settings.text("name"), ranks,
                  threads_of(threads != settings.environment.end() ? threads->second.value_or("")
                                                                   : job::variable("OMP_NUM_THREADS")),
                  nodes);
    run.environment = settings.environment;
    run.command = make_command(settings, tags);
    if (settings.values.contains("run_directory"))
      run.directory = fs::absolute(located(fill_tags(settings, "run_directory", tags, false)));
    return run;
  }

  fs::path file_;
  JsonNode root_;
  std::set<std::string> ignored_;
};

}  // namespace

Series series_from_config(const fs::path& file) {
  return ConfigReader(file).read();
}

}  // namespace ov::launcher
