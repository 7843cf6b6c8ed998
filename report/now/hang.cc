#include <fmt/format.h>

#include "report/findings/wording.h"
#include "report/now/phrases.h"
#include "report/strings.h"

namespace ov::report {
namespace {

using analysis::NowGroup;

constexpr std::size_t most_odd_groups = 3;

// " is in MPI_Recv, called from halo (solver.c:42)."
std::string whereabouts(const analysis::Now& now, const NowGroup& group) {
  const analysis::NowThread& first = now.threads[group.threads.front()];
  const std::string call = without_parameters(now.stacks[first.stack].names.back());
  const analysis::NowLocation& location = now.locations[first.location];
  const bool shares_line = std::ranges::all_of(
      group.threads, [&](std::uint32_t thread) { return now.threads[thread].location == first.location; });
  const std::string caller =
      location_phrase(shares_line ? location : analysis::NowLocation{location.function});
  return fmt::format(" {} {}in {}{}.", group.threads.size() == 1 ? "is" : "are",
                     first.state == ThreadState::stopped ? "stopped, last seen " : "", call,
                     caller.empty() ? "" : ", called from " + caller);
}

std::string subject_of(const analysis::Now& now, const NowGroup& group) {
  if (!group.ranks.empty()) return ranks_phrase(group.ranks);
  return group.threads.size() == 1 ? fmt::format("thread {}", now.threads[group.threads.front()].tid)
                                   : counted(group.threads.size(), "thread");
}

}  // namespace

Wording word(const analysis::Model& model, const analysis::Hang&) {
  const analysis::Now& now = model.now;
  const analysis::Stall& stall = *now.stall;
  const bool names_launch = stall.launch && model.worlds.size() > 1;
  std::string evidence = fmt::format("Nothing{} has moved for {}.",
                                     names_launch ? fmt::format(" in launch {}", *stall.launch) : "",
                                     seconds_text(stall.duration));
  if (stall.has_majority && !stall.odd_ranks.empty()) {
    evidence += fmt::format(" {} differ{} from the rest.", capitalised(ranks_phrase(stall.odd_ranks)),
                            stall.odd_ranks.size() == 1 ? "s" : "");
  }
  if (!stall.ended_ranks.empty())
    evidence += fmt::format(" {} ended earlier.", capitalised(ranks_phrase(stall.ended_ranks)));
  // The largest group is always named.
  for (std::size_t i = 0; i < stall.groups.size(); ++i) {
    if (i < most_odd_groups || i + 1 == stall.groups.size())
      evidence += ' ' + capitalised(subject_of(now, stall.groups[i])) + whereabouts(now, stall.groups[i]);
  }
  if (!stall.cycle.empty()) evidence += " The waits form a cycle. " + cycle_sentence(now);

  const bool is_of_locks = !stall.cycle.empty() && now.threads[stall.cycle.front()].holder != 0;
  const char* const advice =
      is_of_locks ? "Take locks in one order everywhere, and release each before it is taken again."
      : !stall.cycle.empty() ? "Break the cycle: make every rank call the collectives in the same order, and "
                               "give each receive a send "
                               "with its tag that does not itself wait, as MPI_Sendrecv does."
                             : "Find what should end the wait that differs from the rest, and why it never "
                               "comes. More time or more "
                               "ranks would not help.";
  return {stall.cycle.empty() ? "The job makes no progress" : "The job is deadlocked",
          evidence,
          advice,
          {"now", {}, "#now"}};
}

}  // namespace ov::report
