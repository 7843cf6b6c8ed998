// The words of the verdict and the findings.
//
// Every number and name in a finding's title and evidence must be one that its link shows, so write them with
// the helpers below, which give them as tables do. Advice holds no figure of the run.
#pragma once

#include "analysis/findings/kinds.h"
#include "report/findings/link.h"

namespace ov::report {

// Whole sentences, not wrapped. The title has no full stop.
struct Wording {
  std::string title;
  std::string evidence;
  std::string advice;
  Link link;
  std::uint32_t function = analysis::none;  // The one to change, if the evidence names it.
};

// One for each kind.
Wording word(const analysis::Model& model, const analysis::Hang& found);
Wording word(const analysis::Model& model, const analysis::RankImbalance& found);
Wording word(const analysis::Model& model, const analysis::MpiWait& found);
Wording word(const analysis::Model& model, const analysis::SlowStartup& found);
Wording word(const analysis::Model& model, const analysis::LateRank& found);
Wording word(const analysis::Model& model, const analysis::SmallMessages& found);
Wording word(const analysis::Model& model, const analysis::LargeMessages& found);
Wording word(const analysis::Model& model, const analysis::SerialSection& found);
Wording word(const analysis::Model& model, const analysis::SerialMainThread& found);
Wording word(const analysis::Model& model, const analysis::RegionImbalance& found);
Wording word(const analysis::Model& model, const analysis::ThreadImbalance& found);
Wording word(const analysis::Model& model, const analysis::SharedCores& found);
Wording word(const analysis::Model& model, const analysis::Oversubscribed& found);
Wording word(const analysis::Model& model, const analysis::BusyHelper& found);
Wording word(const analysis::Model& model, const analysis::Migrations& found);
Wording word(const analysis::Model& model, const analysis::SmallIo& found);
Wording word(const analysis::Model& model, const analysis::BlockedIo& found);
Wording word(const analysis::Model& model, const analysis::Sleeping& found);
Wording word(const analysis::Model& model, const analysis::KernelTime& found);
Wording word(const analysis::Model& model, const analysis::Unoptimised& found);
Wording word(const analysis::Model& model, const analysis::NoDebugInfo& found);
Wording word(const analysis::Model& model, const analysis::StridedAccess& found);
Wording word(const analysis::Model& model, const analysis::ChainedLoop& found);
Wording word(const analysis::Model& model, const analysis::SlowArithmetic& found);
Wording word(const analysis::Model& model, const analysis::MemoryBound& found);
Wording word(const analysis::Model& model, const analysis::NarrowVectors& found);
Wording word(const analysis::Model& model, const analysis::ShortLoop& found);
Wording word(const analysis::Model& model, const analysis::ScalarLoop& found);
Wording word(const analysis::Model& model, const analysis::SlowPython& found);
Wording word(const analysis::Model& model, const analysis::SlowSteps& found);
Wording word(const analysis::Model& model, const analysis::MemoryGrowth& found);
Wording word(const analysis::Model& model, const analysis::RemoteMemory& found);
Wording word(const analysis::Model& model, const analysis::FewSamples& found);

// "1.980 s", and "17.85%".
std::string seconds_text(double micros);
std::string percent_text(double pct);

// "Most of it" for a share of over half, else "The largest part".
std::string_view largest_part_text(double pct);

// "rank 3", "rank 3 of launch 2", or "process 4242".
std::string process_text(const analysis::Model& model, std::uint32_t process);

// "thread 4243 of rank 3", for an index into Workers::threads.
std::string worker_text(const analysis::Model& model, std::uint32_t thread);

// "solve (solver.c:42)", with a long name cut short.
std::string location_text(const analysis::Model& model, const analysis::SourceLocation& location);

std::string capitalised(std::string text);

// The value of a variable in the first rank's environment, or null.
const std::string* environment_value(const analysis::Model& model, std::string_view name);

}  // namespace ov::report
