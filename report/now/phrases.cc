#include "report/now/phrases.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/findings/wording.h"
#include "report/strings.h"

namespace ov::report {
namespace {

using analysis::Awaited;
using analysis::none;
using analysis::Now;
using analysis::NowThread;

constexpr std::size_t most_rank_runs = 8;
constexpr std::size_t most_named_operations = 6;
constexpr std::size_t most_cycle_steps = 4;

std::string peer_phrase(const Awaited& awaited) {
  if (awaited.given_peer == none) return "any rank";
  return awaited.peer ? fmt::format("rank {}", *awaited.peer)
                      : fmt::format("its member {}", awaited.given_peer);
}

}  // namespace

std::string ranks_phrase(const std::vector<std::uint32_t>& ranks) {
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", analysis::number_list(ranks, most_rank_runs));
}

std::string location_phrase(const analysis::NowLocation& location) {
  const std::string function = without_parameters(location.function);
  if (location.file.empty() || location.line == 0) return function;
  return fmt::format("{} ({}:{})", function, base_name(location.file), location.line);
}

std::optional<std::string> communicator_phrase(const Now& now, const Awaited& awaited) {
  if (awaited.communicator == none) return std::nullopt;
  const analysis::NowCommunicator& communicator = now.communicators[awaited.communicator];
  if (communicator.is_world) return "MPI_COMM_WORLD";
  std::vector<std::uint32_t> members = communicator.members;
  std::erase(members, none);
  if (members.size() < communicator.size || members.empty())
    return fmt::format("a communicator of {}", counted(communicator.size, "rank"));
  if (!std::ranges::is_sorted(members)) std::ranges::sort(members);
  return "a communicator of " + ranks_phrase(members);
}

std::string awaited_phrase(const Now& now, const Awaited& awaited) {
  const std::string on = communicator_phrase(now, awaited).value_or("an unknown communicator");
  if (awaited.kind == OperationKind::collective) {
    const std::string call =
        fmt::format("{} on {}{}", awaited.call, on,
                    awaited.given_peer == none ? "" : ", whose root is " + peer_phrase(awaited));
    if (awaited.missing == none) return call;
    const std::vector<std::uint32_t>& missing = now.missing_ranks[awaited.missing];
    return missing.empty() ? "the end of " + call : fmt::format("{} to join {}", ranks_phrase(missing), call);
  }
  const std::string tag = awaited.tag == none ? "any tag" : fmt::format("tag {}", awaited.tag);
  return awaited.kind == OperationKind::receive
             ? fmt::format("a message from {} with {} on {}", peer_phrase(awaited), tag, on)
             : fmt::format("{} to receive a message with {} on {}", peer_phrase(awaited), tag, on);
}

std::string waits_phrase(const Now& now, const NowThread& thread) {
  if (thread.holder == thread.tid) return "a mutex that it holds itself";
  if (thread.holder != 0) return fmt::format("a mutex that thread {} held", thread.holder);
  Words parts;
  const std::size_t named = std::min(thread.awaited.size(), most_named_operations);
  for (const Awaited& awaited : std::span(thread.awaited).first(named))
    parts.push_back(awaited_phrase(now, awaited));
  if (const std::size_t more = thread.awaited.size() - named + thread.unknown_requests; more > 0)
    parts.push_back(counted(more, parts.empty() ? "request" : "more request"));
  const bool is_several = thread.awaited.size() + thread.unknown_requests > 1;
  return fmt::format("{}{}", is_several ? "one or more of: " : "", fmt::join(parts, "; "));
}

std::string cycle_sentence(const Now& now) {
  if (!now.stall || now.stall->cycle.empty()) return {};
  const std::vector<std::uint32_t>& cycle = now.stall->cycle;
  const auto name_of = [&](std::size_t step) {
    const NowThread& thread = now.threads[cycle[step % cycle.size()]];
    const NowThread& before = now.threads[cycle[(step + cycle.size() - 1) % cycle.size()]];
    const std::optional<std::uint32_t> rank = now.processes[thread.process].rank;
    if (rank && before.holder == 0) return fmt::format("rank {}", *rank);
    return fmt::format("thread {}{}", thread.tid, rank ? fmt::format(" of rank {}", *rank) : "");
  };
  std::string text = capitalised(name_of(0));
  for (std::size_t step = 0; step < std::min(cycle.size(), most_cycle_steps); ++step) {
    text += fmt::format("{} waits in {} for {}", step > 0 ? ", which" : "",
                        now.stacks[now.threads[cycle[step]].stack].names.back(),
                        cycle.size() == 1 ? "itself" : name_of(step + 1));
  }
  if (cycle.size() > most_cycle_steps)
    text += fmt::format(", and so on through {} waits back to {}", with_commas(cycle.size()), name_of(0));
  return text + '.';
}

}  // namespace ov::report
