// What libpfm4 knows: processors, and the names and encodings of their events.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ov::collector {

// The part of perf_event_attr that says what to count. libpfm4's header can't be included beside the
// kernel's.
struct Encoding {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  std::uint64_t config1 = 0;
  std::uint64_t config2 = 0;
  bool kernel_only = false;  // Sampling in user mode would never see it.

  bool operator==(const Encoding&) const = default;
};

struct ListedEvent {
  std::string name;  // With its unit mask, if it has any.
  std::string pmu;
  std::string description;
};

// libpfm4's names for this host's kinds of core. Empty if the processor is newer than the library.
std::vector<std::string> core_pmus();

// For this host. Nothing if it has no such event.
std::optional<Encoding> encode_event(const std::string& name);

// For the processor that libpfm4 calls `pmu`, whatever this host has.
std::optional<Encoding> encode_event_as(const std::string& pmu, const std::string& name);

std::vector<ListedEvent> host_events();

// These two cover every processor of this architecture, since a login node may differ from the compute nodes.
// Either must be a process's first call into this file, and after it encode_event is no longer to be trusted.
bool is_event_anywhere(const std::string& name);
std::vector<ListedEvent> events_anywhere();

}  // namespace ov::collector
