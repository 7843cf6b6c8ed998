#include "report/findings/link.h"

#include <fmt/format.h>

#include "report/strings.h"

namespace ov::report {
namespace {

using analysis::Model;

// --columns applies only to a view's main table. This keeps a narrow terminal from dropping the others'
// columns.
const Words wide_enough{"--width", "120"};

void add_columns(Link& link, const Words& columns) {
  if (!columns.empty())
    link.options.insert(link.options.end(), {"--columns", fmt::format("{}", fmt::join(columns, ","))});
}

// Parameters would make the command long.
std::string filter_for(const std::string& name) {
  return name.substr(0, name.find('(', 1));
}

Words scope_options(const Model& model) {
  Words options;
  const auto add = [&](const char* option, const auto& value) {
    if (value) options.insert(options.end(), {option, fmt::format("{}", *value)});
  };
  const analysis::Scope& scope = model.scope;
  add("--host", scope.host);
  add("--launch", scope.world);
  add("--rank", scope.rank);
  add("--pid", scope.pid);
  add("--thread", scope.omp_thread);
  add("--tid", scope.tid);
  for (const auto& [option, moment] : {std::pair{"--from", scope.from}, {"--to", scope.to}})
    add(option, moment ? std::optional(static_cast<double>(*moment) / 1e6) : std::nullopt);
  add("--under", scope.under);
  add("--region", scope.region);
  for (const auto& [category, pattern] : model.category_rules)
    options.insert(options.end(), {"--category", category + '=' + pattern});
  if (model.clock == analysis::Clock::wall) options.insert(options.end(), {"--clock", "wall"});
  return options;
}

}  // namespace

Link link_to_function(const Model& model, std::uint32_t function, const Words& columns) {
  Link link{"functions",
            {"--filter", filter_for(model.functions[function].name)},
            fmt::format("#functions?fn={}", function)};
  add_columns(link, columns);
  return link;
}

Link link_to_mpi_call(const Model& model, std::uint32_t call) {
  if (call == analysis::none) return {"mpi", wide_enough, "#parallel?at=rank-times"};
  return {"mpi",
          {"--filter", model.mpi.calls[call].name, wide_enough[0], wide_enough[1]},
          fmt::format("#parallel?call={}&at=rank-times", call)};
}

Link link_to_region(std::uint32_t region) {
  return {"openmp", wide_enough, fmt::format("#parallel?region={}&at=region-waits", region)};
}

Link link_to_workers(const Model& model, const std::vector<std::uint32_t>& threads, const Words& columns) {
  const auto thread_of = [&](std::uint32_t i) -> const analysis::Thread& {
    return model.threads[model.workers.threads[i].thread];
  };
  Link link{
      "workers", {}, fmt::format("#workers?thread={}", threads.front()), thread_of(threads.front()).process};
  // A short table is easier to ask for whole.
  constexpr std::size_t most_threads_unfiltered = 24;
  if (model.workers.threads.size() > most_threads_unfiltered) {
    for (const std::uint32_t i : threads)
      link.options.insert(link.options.end(), {"--filter", fmt::format("Thread {}", thread_of(i).tid)});
  }
  add_columns(link, columns);
  return link;
}

Link link_to_entries(const Model& model, std::uint32_t thread, const std::string& column) {
  Link link = link_to_workers(model, {thread}, {column});
  link.options.insert(link.options.end(), wide_enough.begin(), wide_enough.end());
  link.address += "&entries=" + column;
  return link;
}

Words report_command(const Model& model, const Words& options) {
  const std::string& path = model.run.folder;
  Words parts{"ovcollect report", shell_word(path.starts_with('-') ? "./" + path : path)};
  for (const Words& words : {options, scope_options(model)}) {
    for (const std::string& word : words) {
      if (word.starts_with('-')) {
        parts.push_back(shell_word(word));
      } else {
        parts.back() += ' ' + shell_word(word);
      }
    }
  }
  return parts;
}

Words report_command(const Model& model, const Link& link) {
  Words options{"--view", link.view};
  options.insert(options.end(), link.options.begin(), link.options.end());
  return report_command(model, options);
}

}  // namespace ov::report
