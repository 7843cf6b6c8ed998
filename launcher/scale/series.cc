#include "launcher/scale/series.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/compare/plan.h"
#include "base/nearest_word.h"
#include "base/text.h"
#include "job/environment.h"
#include "job/launch.h"
#include "launcher/collect/messages.h"
#include "launcher/collect/program.h"

namespace ov::launcher {
namespace {

using profile::Error;

Words list_items(std::string_view list) {
  Words items;
  while (!list.empty()) items.emplace_back(without_blanks(take_until(list, ',')));
  return items;
}

std::vector<std::uint32_t> list_counts(const std::string& list, const std::string& option,
                                       std::uint32_t otherwise) {
  std::vector<std::uint32_t> counts;
  for (const std::string& item : list_items(list)) {
    counts.push_back(parse_count(item, option));
    if (std::ranges::count(counts, counts.back()) > 1)
      throw Error(fmt::format("{} has {} twice. To run it again, use --repeat", option, item));
    if (counts.size() > analysis::StudyPlan::max_runs) break;
  }
  return counts.empty() ? std::vector{otherwise} : counts;
}

// A list gives one value for all runs, for each run, or for each entry of --ranks.
std::string value_for_run(const std::string& list, const std::string& option, std::size_t run,
                          std::size_t runs, std::size_t rank_counts) {
  const Words items = list_items(list);
  if (items.size() != 1 && items.size() != runs && items.size() != rank_counts)
    throw Error(fmt::format("{} has {} values for {} runs. Give one for each", option, items.size(), runs));
  return items[run * items.size() / runs];
}

std::optional<std::string> placeholder_value(std::string_view inside, const Placeholders& placeholders) {
  const std::size_t star = inside.find('*');
  const std::string name(inside.substr(0, star));
  const auto found = placeholders.find(name);
  if (found == placeholders.end()) {
    Words names;
    for (const auto& [known, value] : placeholders) names.push_back(known);
    const std::string meant = name.size() > 2 ? nearest_word(name, names) : "";
    if (meant.empty()) return std::nullopt;
    throw Error(fmt::format("there is no placeholder {{{}}}. Did you mean {{{}}}?", name, meant));
  }
  if (star == std::string_view::npos) return found->second;
  const std::string what = fmt::format("{{{}}}", inside);
  return std::to_string(std::uint64_t{parse_count(found->second, what)} *
                        parse_count(inside.substr(star + 1), what));
}

void add_own_placeholder(SeriesRun& run, const std::string& name, const std::string& value) {
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (name.empty() || !std::ranges::all_of(name, is_plain) || !run.placeholders.emplace(name, value).second)
    throw Error(fmt::format("--set cannot define {{{}}}. Choose a new name, as in --set size=100,200", name));
}

}  // namespace

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

void check_series_size(std::size_t bytes) {
  if (bytes <= Series::max_bytes) return;
  throw Error(fmt::format(
      "the commands of all runs and repeats come to more than {} MiB. Shorten them, or split the study",
      Series::max_bytes >> 20));
}

std::uint32_t parse_count(std::string_view text, const std::string& what) {
  const std::int32_t count = parse_integer<std::int32_t>(without_blanks(text)).value_or(0);
  if (count <= 0) throw Error(fmt::format("{}: '{}' is not a whole number from 1 up", what, text));
  return count;
}

std::uint32_t threads_of(std::string_view omp_num_threads) {
  return std::max(parse_integer<std::int32_t>(without_blanks(take_until(omp_num_threads, ','))).value_or(1),
                  1);
}

SeriesRun sized_run(const std::string& name, std::uint32_t ranks, std::uint32_t threads,
                    std::uint32_t nodes) {
  SeriesRun run{name.empty() ? fmt::format("{}x{}", ranks, threads) : name};
  run.placeholders = {{"name", run.name},
                      {"ranks", std::to_string(ranks)},
                      {"threads", std::to_string(threads)},
                      {"workers", std::to_string(std::uint64_t{ranks} * threads)},
                      {"nodes", std::to_string(nodes)}};
  run.directory = std::filesystem::current_path();
  return run;
}

std::string fill_placeholders(std::string_view text, const Placeholders& placeholders, bool for_shell) {
  std::string filled;
  for (std::size_t open = 0; (open = text.find('{')) != std::string_view::npos;) {
    filled += text.substr(0, open);
    text.remove_prefix(open + 1);
    const std::size_t close = text.find_first_of("{}");
    std::optional<std::string> value;
    if (close != std::string_view::npos && text[close] == '}' && !filled.ends_with('$'))
      value = placeholder_value(text.substr(0, close), placeholders);
    filled += !value ? "{" : for_shell ? shell_quoted(*value) : *value;
    if (value) text.remove_prefix(close + 1);
  }
  return filled.append(text);
}

Series series_from_lists(const SeriesLists& lists, const Words& command, const std::string& also_filled) {
  const auto ranks = list_counts(lists.ranks, "--ranks", 1);
  const auto threads = list_counts(lists.threads, "--threads", threads_of(job::variable("OMP_NUM_THREADS")));
  const std::size_t sizes = ranks.size() * threads.size();
  // At one size, the runs differ by --set alone, as two builds of a program do.
  Words variants;
  for (std::string_view values : lists.values) {
    take_until(values, '=');
    const auto items = list_items(values);
    if (sizes == 1 && variants.empty() && items.size() > 1) variants.assign(items.begin(), items.end());
  }
  const std::size_t runs = variants.empty() ? sizes : variants.size();
  if (runs > analysis::StudyPlan::max_runs)
    throw Error(
        fmt::format("a study can have at most {} runs. Shorten the lists", analysis::StudyPlan::max_runs));
  if (!lists.names.empty() && list_items(lists.names).size() != runs)
    throw Error(fmt::format("--names needs one name for each of the {} runs", runs));

  const std::size_t program = job::is_launcher(command[0].c_str()) ? guess_program(command).value_or(0) : 0;
  Series series{command[program]};
  for (std::size_t i = 0; i < runs; ++i) {
    const auto pick = [&](const std::string& list, const std::string& option) {
      return list.empty() ? "" : value_for_run(list, option, i, runs, ranks.size());
    };
    const std::uint32_t size = ranks[i % sizes / threads.size()];
    std::uint32_t nodes = lists.nodes.empty() ? 1 : parse_count(pick(lists.nodes, "--nodes"), "--nodes");
    if (!lists.ranks_per_node.empty())
      nodes = 1 + (size - 1) / parse_count(lists.ranks_per_node, "--ranks-per-node");
    SeriesRun& run = series.runs.emplace_back(
        sized_run(lists.names.empty() && !variants.empty() ? variants[i] : pick(lists.names, "--names"), size,
                  threads[i % threads.size()], nodes));
    for (std::string_view values : lists.values) {
      const std::string name(take_until(values, '='));
      if (values.empty()) throw Error(fmt::format("--set {0} has no values. Write --set {0}=A,B,C", name));
      add_own_placeholder(run, name, pick(std::string(values), "--set " + name));
    }
    // Left unset, OpenMP would take every core, whatever the run is called.
    if (!lists.threads.empty() || *job::variable("OMP_NUM_THREADS") == '\0')
      run.environment["OMP_NUM_THREADS"] = run.placeholders["threads"];
    for (const std::string& word : command)
      run.command +=
          (run.command.empty() ? "" : " ") + shell_quoted(fill_placeholders(word, run.placeholders));
  }
  const auto launch = [&](const SeriesRun& run) {
    return run.command + fill_placeholders(also_filled, run.placeholders);
  };
  if (ranks.size() > 1 && launch(series.runs.front()) == launch(series.runs[threads.size()]))
    throw Error(
        "--ranks changes nothing in the command. Put {ranks} in it, as in: -- mpirun -n {ranks} ./app");
  return series;
}

}  // namespace ov::launcher
