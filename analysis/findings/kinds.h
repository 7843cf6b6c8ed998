// The list of all kinds of finding. A kind is a struct with
//
//   static constexpr std::string_view id;                    its name for scripts
//   static void find(const Model&, Proposals&);              which calls propose() if it sees the fault
//
// and members that point into the model. It copies no figure, so its words can't disagree with a table.
#pragma once

#include <variant>

#include "analysis/findings/build.h"
#include "analysis/findings/loops.h"
#include "analysis/findings/messages.h"
#include "analysis/findings/placement.h"
#include "analysis/findings/ranks.h"
#include "analysis/findings/system.h"
#include "analysis/findings/threads.h"
#include "analysis/instances/slow_steps.h"
#include "analysis/io/small_io.h"
#include "analysis/memory/findings.h"
#include "analysis/now/hang.h"
#include "analysis/python/slow_python.h"

namespace ov::analysis {

// clang-format off
using Kinds = std::variant<
    Hang,
    RankImbalance, MpiWait, SlowStartup,
    LateRank, SmallMessages, LargeMessages,
    SerialSection, SerialMainThread, RegionImbalance, ThreadImbalance,
    SharedCores, Oversubscribed, BusyHelper, Migrations,
    SmallIo, BlockedIo, Sleeping, KernelTime,
    Unoptimised, NoDebugInfo,
    StridedAccess, ChainedLoop, SlowArithmetic, MemoryBound, NarrowVectors, ShortLoop, ScalarLoop,
    SlowPython,
    SlowSteps,
    MemoryGrowth, RemoteMemory,
    FewSamples>;
// clang-format on

struct Evidence {
  Kinds kind;
};

template <class Kind>
void propose(Proposals& proposals, Kind evidence, Cost cost) {
  proposals.push_back(
      {{Kind::id, std::make_shared<const Evidence>(Evidence{std::move(evidence)})}, std::move(cost)});
}

}  // namespace ov::analysis
