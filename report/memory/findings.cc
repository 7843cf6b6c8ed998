// The words for memory that grows, lies on another NUMA node, or ran out.
#include <fmt/format.h>

#include "report/findings/wording.h"
#include "report/memory/memory_tables.h"
#include "report/text.h"

namespace ov::report {
namespace {

using analysis::Model;
using analysis::none;

std::string size_text(std::uint64_t bytes) {
  return cell_text(bytes, Unit::bytes);
}

Link link_to_memory(std::uint32_t process, std::string_view card) {
  return {"memory", {"--width", "120"}, fmt::format("#memory?process={}&at={}", process, card), process};
}

std::string limit_text(const analysis::MemoryUse& use) {
  return fmt::format("{} of {}", use.is_control_group ? "its control group's limit" : "the host's memory",
                     size_text(use.limit_bytes.value_or(0)));
}

}  // namespace

Wording word(const Model& model, const analysis::MemoryGrowth& found) {
  const analysis::ProcessMemory& memory = model.memory.processes[found.process];
  const analysis::Growth& growth = *memory.growth;
  Wording words{.title = "Memory grows steadily", .link = link_to_memory(found.process, "memory-growth")};
  words.evidence = fmt::format(
      "{} grows by {} a second, to {}{}.", capitalised(process_text(model, found.process)),
      size_text(static_cast<std::uint64_t>(growth.bytes_per_s)), size_text(memory.peak_bytes.value_or(0)),
      found.has_others ? ", and other processes grow too" : "");
  if (growth.site != none) {
    words.evidence += fmt::format(" The largest part of what stays was first touched under {}.",
                                  memory_site_text(model, growth.site));
    words.function = model.memory.sites[growth.site].location.function;
  } else {
    words.evidence += " The call path that takes it is unknown.";
  }
  if (growth.limit_time) {
    words.evidence += fmt::format(
        " {} {} after {}.",
        memory.ending == analysis::MemoryEnding::killed ? "The job reached" : "At this rate the job reaches",
        limit_text(memory), seconds_text(*growth.limit_time));
  }
  words.advice =
      "Free that memory once it has been used, or reuse it. If all of it is needed, ask for enough to last "
      "the run.";
  return words;
}

Wording word(const Model& model, const analysis::RemoteMemory& found) {
  const analysis::Placement& placement = *model.memory.processes[found.process].placement;
  Wording words{.title = "Memory lies on another NUMA node than its workers",
                .link = link_to_memory(found.process, "memory-placement")};
  words.evidence = fmt::format(
      "{} has {} of its memory on node {}, where its workers have {} of their CPU time. If they use equal "
      "parts, at least {} is remote.",
      capitalised(process_text(model, found.process)), percent_text(placement.memory_pct), placement.node,
      percent_text(placement.workers_pct), size_text(placement.remote_bytes));
  if (placement.site != none) {
    words.evidence +=
        fmt::format(" The largest part was first touched under {}.", memory_site_text(model, placement.site));
    words.function = model.memory.sites[placement.site].location.function;
  }
  words.advice =
      "A page goes to the node that touches it first. Bind the threads, and let each initialise the part "
      "that it will use.";
  return words;
}

std::string out_of_memory_text(const Model& model) {
  const std::uint32_t process = model.memory.ended_at_limit;
  if (process == none) return {};
  const analysis::ProcessMemory& memory = model.memory.processes[process];
  const std::uint32_t host = model.processes[process].host;
  const analysis::MemoryUse& all = model.memory.hosts[host];
  std::string text =
      memory.ending == analysis::MemoryEnding::killed
          ? fmt::format("This job ran out of memory: the kernel killed {}", process_text(model, process))
          : fmt::format("This job was last seen at its memory limit: the data of {} ends",
                        process_text(model, process));
  text += fmt::format(" with up to {} resident", size_text(memory.peak_bytes.value_or(0)));
  if (model.hosts[host].processes.count > 1 && all.peak_bytes && all.limit_bytes == memory.limit_bytes)
    text += fmt::format(", and {} in all the job's processes on {}", size_text(*all.peak_bytes),
                        model.hosts[host].name);
  text += memory.limit_bytes ? fmt::format(", against {}.", limit_text(memory)) : ".";
  if (memory.largest_site != none)
    text += fmt::format(" The largest part that is placed was first touched under {}.",
                        memory_site_text(model, memory.largest_site));
  return text;
}

}  // namespace ov::report
