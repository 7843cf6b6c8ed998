#include "report/now/now_view.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "report/findings/wording.h"
#include "report/now/phrases.h"
#include "report/strings.h"
#include "report/views/cells.h"

namespace ov::report {
namespace {

using analysis::Awaited;
using analysis::none;
using analysis::Now;
using analysis::NowGroup;
using analysis::NowThread;

// By ThreadState and by OperationKind.
constexpr std::array<std::string_view, 7> thread_state_names{"running", "waiting", "polling", "waiting",
                                                             "idle",    "asleep",  "stopped"};
constexpr std::array<std::string_view, 4> operation_names{"", "receive", "send", "collective"};
constexpr std::size_t most_wait_sentences = 8, most_lines = 4, most_named_threads = 4;

Numbers ascending(Numbers numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

// That of its most active thread.
std::string_view state_of(const Now& now, const NowGroup& group) {
  const auto state = [&](std::uint32_t thread) { return now.threads[thread].state; };
  return thread_state_names[static_cast<std::size_t>(state(std::ranges::min(group.threads, {}, state)))];
}

std::set<analysis::NowLocation> locations_of(const Now& now, const NowGroup& group) {
  Numbers numbers;
  for (const std::uint32_t thread : group.threads) numbers.push_back(now.threads[thread].location);
  std::set<analysis::NowLocation> locations;
  for (const std::uint32_t location : ascending(std::move(numbers))) {
    if (!now.locations[location].function.empty()) locations.insert(now.locations[location]);
  }
  return locations;
}

Objects site_objects(const Now& now, const NowGroup& group) {
  Objects sites;
  for (const analysis::NowLocation& location : locations_of(now, group)) {
    sites.push_back({{"name", location.function},
                     {"file", location.file.empty() ? Value() : location.file},
                     {"line", location.line == 0 ? Value() : location.line}});
  }
  return sites;
}

std::string sites_text(const Now& now, const NowGroup& group) {
  Words lines;
  for (const analysis::NowLocation& location : locations_of(now, group)) {
    lines.push_back(lines.size() < most_lines ? location_phrase(location) : "...");
    if (lines.size() > most_lines) break;
  }
  return fmt::format("{}", fmt::join(lines, ", "));
}

// Ranks that wait for the same operation share an entry.
Objects awaited_objects(const Now& now, const NowGroup& group) {
  std::map<Awaited, Numbers> ranks;
  for (const std::uint32_t number : group.threads) {
    const NowThread& thread = now.threads[number];
    for (const Awaited& awaited : thread.awaited)
      ranks[awaited].push_back(now.processes[thread.process].rank.value_or(0));
  }
  std::map<std::uint32_t, Value> communicators;
  Objects objects;
  for (auto& [awaited, waiting] : ranks) {
    const auto [communicator, is_new] = communicators.try_emplace(awaited.communicator);
    if (is_new) communicator->second = communicator_phrase(now, awaited);
    Members& members =
        objects.emplace_back(Members{{"ranks", ascending(std::move(waiting))},
                                     {"call", awaited.call},
                                     {"operation", operation_names[static_cast<std::size_t>(awaited.kind)]},
                                     {"communicator", communicator->second}});
    if (awaited.kind == OperationKind::collective) {
      if (awaited.given_peer != none) members.push_back({"root", awaited.peer});
      members.push_back(
          {"missing_ranks", awaited.missing == none ? Value() : now.missing_ranks[awaited.missing]});
    } else {
      members.push_back({"peer", awaited.given_peer == none ? Value("any") : Value(awaited.peer)});
      members.push_back({"tag", awaited.tag == none ? Value("any") : Value(awaited.tag)});
    }
  }
  return objects;
}

// "Ranks 0-2 wait for ...", in the order of their first threads.
Words wait_sentences(const Now& now, const NowGroup& group) {
  std::vector<std::pair<const NowThread*, Numbers>> waits;
  std::size_t left_out = 0;
  for (const std::uint32_t number : group.threads) {
    const NowThread& thread = now.threads[number];
    if (thread.awaited.empty() && thread.holder == 0 && thread.unknown_requests == 0) continue;
    auto same = std::ranges::find_if(waits, [&](const auto& each) {
      return thread.holder == 0 && each.first->holder == 0 && each.first->awaited == thread.awaited &&
             each.first->unknown_requests == thread.unknown_requests;
    });
    if (same == waits.end() && waits.size() == most_wait_sentences) {
      ++left_out;
      continue;
    }
    if (same == waits.end()) same = waits.insert(same, {&thread, {}});
    if (const auto rank = now.processes[thread.process].rank; rank && thread.holder == 0)
      same->second.push_back(*rank);
  }
  Words sentences;
  for (auto& [thread, waiting] : waits) {
    const Numbers ranks = ascending(std::move(waiting));
    sentences.push_back(
        fmt::format("{} wait{} for {}.",
                    ranks.empty() ? fmt::format("Thread {}", thread->tid) : capitalised(ranks_phrase(ranks)),
                    ranks.size() > 1 ? "" : "s", waits_phrase(now, *thread)));
  }
  if (left_out > 0)
    sentences.push_back(
        fmt::format("--rank or --format json shows the waits of {} more.", with_commas(left_out)));
  return sentences;
}

// "ranks 0-3", or "thread 4243 of solver".
std::string members_text(const analysis::Model& model, const NowGroup& group) {
  const Now& now = model.now;
  std::set<std::string> programs, programs_of_ranks;
  Numbers tids, launches;
  for (const std::uint32_t thread : group.threads) {
    const analysis::NowProcess& process = now.processes[now.threads[thread].process];
    if (process.launch) launches.push_back(*process.launch);
    if (process.rank) programs_of_ranks.insert(process.program);
    if (process.rank) continue;
    programs.insert(process.program);
    tids.push_back(now.threads[thread].tid);
  }
  Words parts;
  if (!group.ranks.empty()) parts.push_back(ranks_phrase(group.ranks));
  if (!launches.empty() && model.worlds.size() > 1)
    parts.back() += " of launch " + analysis::number_list(ascending(std::move(launches)));
  // A rank's wrapper script and its children have its number too.
  const auto is_other_program = [&](const analysis::NowProcess& each) {
    return each.rank && !programs_of_ranks.contains(each.program);
  };
  if (!group.ranks.empty() && std::ranges::any_of(now.processes, is_other_program))
    parts.back() += fmt::format(", in {}", fmt::join(programs_of_ranks, ", "));
  if (!tids.empty()) {
    parts.push_back(fmt::format("thread{} {} of {}", tids.size() > 1 ? "s" : "",
                                analysis::number_list(ascending(tids), most_named_threads),
                                fmt::join(programs, ", ")));
  }
  return fmt::format("{}", fmt::join(parts, " and "));
}

// Without the frames that start every process or thread.
std::string stack_text(const Words& names) {
  const auto starts_thread = [](std::string_view name) {
    return name == "_start" || name.starts_with("__libc_start") || name.starts_with("libc.so") ||
           name == "start_thread" || name.ends_with("clone") || name.ends_with("clone3");
  };
  // In a stripped program the entry point has no name.
  const auto first = names.begin() + (names.size() > 2 && names[1].starts_with("__libc_start") ? 1 : 0);
  Words shown;
  for (auto name = std::find_if_not(first, names.end() - 1, starts_thread); name != names.end(); ++name)
    shown.push_back(without_parameters(*name));
  return fmt::format("{}", fmt::join(shown, " > "));
}

std::string moment_note(const Now& now) {
  if (now.processes.empty())
    return "No thread is running, and none was killed. A job's first record comes after about a second.";
  const auto is_running = [](const analysis::NowProcess& each) {
    return each.state == profile::ProcessState::running;
  };
  const analysis::NowProcess& last = std::ranges::max(now.processes, {}, &analysis::NowProcess::seen);
  return fmt::format("Seen {} into the run, {}.", seconds_text(last.seen),
                     std::ranges::any_of(now.processes, is_running) ? "at the collectors' latest look"
                                                                    : "as the processes ended");
}

}  // namespace

GroupText text_of(const analysis::Model& model, const NowGroup& group) {
  const Now& now = model.now;
  return {fmt::format("{}: {}, {} since {} (for {})", capitalised(members_text(model, group)),
                      counted(group.threads.size(), "thread"), state_of(now, group),
                      seconds_text(group.since), seconds_text(group.duration)),
          stack_text(now.stacks[now.threads[group.threads.front()].stack].names), sites_text(now, group),
          wait_sentences(now, group)};
}

Table now_table(const analysis::Model& model) {
  const Now& now = model.now;
  using Group = const NowGroup*;
  TableOf<Group> table("now", "Where the threads are");
  for (const NowGroup& group : now.groups) table.add_row(&group);
  const auto names_of = [&now](Group group) -> const Words& {
    return now.stacks[now.threads[group->threads.front()].stack].names;
  };
  table.add_column({"name", "In", Unit::name, "The innermost frame of their stack.", Show::always},
                   [=](Group group) { return names_of(group).back(); });
  table.add_column({"ranks", "Ranks", Unit::id, "The ranks that have a thread here.", Show::on_request},
                   [](Group group) { return group->ranks; });
  table.add_column({"threads", "Threads", Unit::count, "How many threads have this stack.", Show::always},
                   [](Group group) { return group->threads.size(); });
  table.add_column({"state", "State", Unit::text,
                    "Running, waiting in one call, polling, idle, asleep or stopped.", Show::always},
                   [&now](Group group) { return state_of(now, *group); });
  table.add_column({"since_s", "Since", Unit::seconds,
                    "When the last of them came here, from the start of the run.", Show::always},
                   [](Group group) { return seconds(group->since); });
  table.add_column({"for_s", "For", Unit::seconds, "How long all of them have been here.", Show::always},
                   [](Group group) { return seconds(group->duration); });
  table.add_column(
      {"stack", "Frames", Unit::text, "The names of their frames, from the root.", Show::on_request},
      names_of);
  table.add_column({"sites", "Sites", Unit::text, "The application's innermost lines.", Show::on_request},
                   [&now](Group group) { return site_objects(now, *group); });
  table.add_column(
      {"awaits", "Awaits", Unit::text, "The MPI operations that they wait for.", Show::on_request},
      [&now](Group group) { return awaited_objects(now, *group); });
  table.notes = now.warnings;
  table.notes.push_back(moment_note(now));
  if (now.stall)
    table.notes.back() += fmt::format(" The last progress was {} before.", seconds_text(now.stall->duration));
  return table;
}

Table hang_table(const analysis::Model& model) {
  const Now& now = model.now;
  const auto of_stall = [&](const auto& get) { return now.stall ? Value(get(*now.stall)) : Value(); };
  using analysis::Stall;
  Record table("hang", "Hang");
  table.add({"is_hung", "Hung", Unit::text, "Whether the job has stopped making progress."},
            now.stall.has_value());
  table.add({"stalled_s", "No Progress For", Unit::seconds, "How long nothing has moved."},
            of_stall([](const Stall& stall) { return seconds(stall.duration); }));
  table.add({"differing_ranks", "Ranks That Differ", Unit::id, "Those that are not where most ranks are."},
            of_stall([](const Stall& stall) { return stall.odd_ranks; }));
  table.add({"ended_ranks", "Ranks That Ended", Unit::id, "Those that ended while the others waited."},
            of_stall([](const Stall& stall) { return stall.ended_ranks; }));
  table.add(
      {"cycle", "Cycle", Unit::text, "Threads of which each waits for the next, and the last for the first."},
      of_stall([&](const Stall& stall) {
        Objects steps;
        for (const std::uint32_t number : stall.cycle) {
          const NowThread& thread = now.threads[number];
          steps.push_back({{"rank", now.processes[thread.process].rank},
                           {"tid", thread.tid},
                           {"call", now.stacks[thread.stack].names.back()}});
        }
        return steps;
      }));
  return table;
}

void hide_unread_figures(Table& table, const analysis::Model& model) {
  static const std::set<std::string_view> known{"name",       "command",      "exit_status", "wall_time_s",
                                                "clock",      "level",        "host_count",  "process_count",
                                                "rank_count", "thread_count", "version",     "warnings"};
  for (Column& column : table.columns) {
    if (model.now.is_alone && !known.contains(column.key))
      column.value = [](std::uint32_t) { return Value(); };
  }
}

void write_now_text(Output& output, const analysis::Model& model, std::span<const Table> tables,
                    const TextOptions& options) {
  constexpr std::size_t widest = 120;
  const std::size_t width = std::min(options.width, widest);
  const Now& now = model.now;
  if (now.stall) {
    const Wording hang = word(model, analysis::Hang{});
    write_paragraph(output, "", fmt::format("{}. {}", hang.title, hang.evidence), width);
    output.write("\n");
  }
  const Table& table = tables.front();
  for (const Row& row : table.rows) {
    const GroupText text = text_of(model, now.groups[row.index]);
    write_paragraph(output, "", text.heading, width);
    write_paragraph(output, "    ", text.stack, width);
    if (!text.sites.empty()) write_paragraph(output, "    at ", text.sites, width);
    for (const std::string& sentence : text.waits) write_paragraph(output, "    ", sentence, width);
    output.write("\n");
  }
  for (const std::string& note : table.notes) write_paragraph(output, "", note, width);
}

}  // namespace ov::report
