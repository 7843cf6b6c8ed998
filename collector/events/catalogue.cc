#include "collector/events/catalogue.h"

#include <perfmon/pfmlib_perf_event.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <list>
#include <utility>

namespace ov::collector {
namespace {

// In the order of the kernel's numbers. libpfm4 knows these too, but not while LIBPFM_FORCE_PMU is set.
constexpr std::array generic_hardware_names{"cycles",       "instructions", "cache-references",
                                            "cache-misses", "branches",     "branch-misses"};

// Those that belong to a thread: uncore units count for a whole package.
std::vector<pfm_pmu_info_t> thread_pmus() {
  std::vector<pfm_pmu_info_t> pmus;
  pfm_initialize();
  for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; ++id) {
    pfm_pmu_info_t pmu{.size = sizeof pmu};
    if (pfm_get_pmu_info(static_cast<pfm_pmu_t>(id), &pmu) != PFM_SUCCESS) continue;
    if (pmu.type != PFM_PMU_TYPE_UNCORE && id != PFM_PMU_PERF_EVENT_RAW) pmus.push_back(pmu);
  }
  return pmus;
}

void list_pmu(const pfm_pmu_info_t& pmu, std::vector<ListedEvent>& events) {
  for (int id = pmu.first_event; id != -1; id = pfm_get_event_next(id)) {
    pfm_event_info_t event{.size = sizeof event};
    if (pfm_get_event_info(id, PFM_OS_NONE, &event) != PFM_SUCCESS) continue;
    const std::size_t before = events.size();
    for (int i = 0; i < event.nattrs; ++i) {
      pfm_event_attr_info_t mask{.size = sizeof mask};
      if (pfm_get_event_attr_info(id, i, PFM_OS_NONE, &mask) == PFM_SUCCESS && mask.type == PFM_ATTR_UMASK) {
        events.push_back({std::string(event.name) + ':' + mask.name, pmu.name, mask.desc});
      }
    }
    if (events.size() == before) events.push_back({event.name, pmu.name, event.desc});
    // Case doesn't matter, and users know the kernel's events as perf spells them.
    if (std::string& name = events.back().name; pmu.pmu == PFM_PMU_PERF_EVENT && !name.starts_with("PERF_"))
      std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  }
}

void admit_absent_pmus() {
  setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
  pfm_initialize();
  unsetenv("LIBPFM_ENCODE_INACTIVE");  // A job must not inherit it.
}

bool happens_only_in_kernel(const perf_event_attr& event) {
  const bool is_switch = event.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                         event.config == PERF_COUNT_SW_CPU_MIGRATIONS || event.config == 11;  // Of cgroups.
  return event.exclude_user || event.type == PERF_TYPE_TRACEPOINT ||
         (event.type == PERF_TYPE_SOFTWARE && is_switch);
}

}  // namespace

std::vector<std::string> core_pmus() {
  std::vector<std::string> names;
  for (const pfm_pmu_info_t& pmu : thread_pmus()) {
    if (pmu.is_present && pmu.type == PFM_PMU_TYPE_CORE && pmu.pmu != PFM_PMU_INTEL_X86_ARCH)
      names.emplace_back(pmu.name);
  }
  return names;
}

std::optional<Encoding> encode_event(const std::string& name) {
  const auto* generic = std::ranges::find_if(
      generic_hardware_names, [&](const char* known) { return strcasecmp(known, name.c_str()) == 0; });
  if (generic != generic_hardware_names.end()) {
    return Encoding{PERF_TYPE_HARDWARE, static_cast<std::uint64_t>(generic - generic_hardware_names.begin())};
  }
  perf_event_attr event{};
  pfm_perf_encode_arg_t request{.attr = &event, .size = sizeof request};
  if (pfm_initialize() != PFM_SUCCESS ||
      pfm_get_os_event_encoding(name.c_str(), PFM_PLM3, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS) {
    return std::nullopt;
  }
  return Encoding{event.type, event.config, event.config1, event.config2, happens_only_in_kernel(event)};
}

std::optional<Encoding> encode_event_as(const std::string& pmu, const std::string& name) {
  // libpfm4 takes this setting only from the environment. Another thread may be reading that, which setenv
  // would free, so a copy is put in its place, and is kept.
  static std::list<std::pair<std::string, std::vector<char*>>> copies;
  auto& [setting, variables] = copies.emplace_back("LIBPFM_FORCE_PMU=" + pmu, std::vector<char*>());
  variables.push_back(setting.data());
  for (char** entry = environ; *entry != nullptr; ++entry) variables.push_back(*entry);
  variables.push_back(nullptr);

  pfm_terminate();
  char** const original = std::exchange(environ, variables.data());
  pfm_initialize();
  environ = original;
  const std::optional<Encoding> encoding = encode_event(pmu + "::" + name);
  pfm_terminate();
  return encoding;
}

std::vector<ListedEvent> host_events() {
  std::vector<ListedEvent> events;
  for (const pfm_pmu_info_t& pmu : thread_pmus()) {
    if (pmu.is_present) list_pmu(pmu, events);
  }
  return events;
}

bool is_event_anywhere(const std::string& name) {
  admit_absent_pmus();
  return encode_event(name) || std::ranges::any_of(thread_pmus(), [&](const pfm_pmu_info_t& pmu) {
           return encode_event(pmu.name + ("::" + name)).has_value();
         });
}

std::vector<ListedEvent> events_anywhere() {
  admit_absent_pmus();
  std::vector<ListedEvent> events;
  for (const pfm_pmu_info_t& pmu : thread_pmus()) list_pmu(pmu, events);
  return events;
}

}  // namespace ov::collector
