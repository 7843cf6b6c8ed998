#include "collector/events/plan.h"

#include <fnmatch.h>
#include <linux/perf_event.h>
#include <strings.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace ov::collector {
namespace {

using profile::EventRole;

struct Periods {
  std::uint64_t usual;  // A prime, so that it keeps step with no loop.
  std::uint64_t least;  // Below it the kernel throttles the event, or interrupts leave the program no time.
};

bool mentions(const std::string& name, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words,
                             [&](const char* word) { return strcasestr(name.c_str(), word) != nullptr; });
}

// Aims at a few hundred samples a second. How often a hardware event happens shows only in its name.
Periods periods_of(const profile::Event& event, const Encoding& encoding) {
  if (encoding.type == PERF_TYPE_SOFTWARE) {
    if (encoding.config == PERF_COUNT_SW_CPU_CLOCK || encoding.config == PERF_COUNT_SW_TASK_CLOCK)
      return {5'000'011, 100'000};
    const bool frequent =
        encoding.config == PERF_COUNT_SW_PAGE_FAULTS || encoding.config == PERF_COUNT_SW_PAGE_FAULTS_MIN;
    return {frequent ? 23U : 1U, 1};
  }
  if (event.role != EventRole::other) return {15'000'017, 100'000};
  if (mentions(event.name, {"miss", "misp", "refill"})) return {100'003, 100};
  if (mentions(event.name, {"cycle", "clk", "inst", "ops"})) return {10'000'019, 100};
  return {2'000'003, 100};
}

EventRole role_of(const std::string& name, const Encoding& encoding) {
  const auto is = [&](std::uint64_t generic, const char* patterns) {
    if (encoding.type == PERF_TYPE_HARDWARE) return encoding.config == generic;
    return std::ranges::any_of(split_list(patterns, ' '), [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
    });
  };
  if (is(PERF_COUNT_HW_CPU_CYCLES,
         "UNHALTED_CORE_CYCLES CPU_CLK_UNHALTED:THREAD_P CYCLES_NOT_IN_HALT CPU_CYCLES"))
    return EventRole::cycles;
  if (is(PERF_COUNT_HW_INSTRUCTIONS,
         "INSTRUCTION_RETIRED INST_RETIRED:ANY_P RETIRED_INSTRUCTIONS INST_RETIRED"))
    return EventRole::instructions;
  return EventRole::other;
}

bool is_raw_name(std::string_view name) {
  return name.starts_with('r') && parse_integer<std::uint64_t>(name.substr(1), 16);
}

// An event counts only while its thread is on the kind of core that it was opened for.
std::vector<Encoding> for_each_core(const std::string& name, const Encoding& encoding,
                                    const Processor& processor) {
  if (processor.core_types.empty() || encoding.type == PERF_TYPE_SOFTWARE) return {encoding};
  std::vector<Encoding> encodings;
  const bool generic = encoding.type == PERF_TYPE_HARDWARE || encoding.type == PERF_TYPE_HW_CACHE;
  if (generic || processor.cores_share_codes || is_raw_name(name)) {
    for (const std::uint32_t type : processor.core_types) {
      Encoding& own = encodings.emplace_back(encoding);
      if (generic) own.config |= std::uint64_t{type} << 32;
      if (!generic) own.type = type;
    }
    return encodings;
  }
  for (const std::string& pmu : processor.names) {
    if (const auto own = encode_event(pmu + "::" + name)) encodings.push_back(*own);
  }
  return encodings;
}

// Zen's FLOP event, number 0x003, can grow by more in one cycle than a counter can add. The kernel must pair
// two counters for it, and samples such a pair rightly only from 5.10.
bool is_miscounted(const Encoding& encoding, const Processor& processor) {
  constexpr std::uint64_t event_number_bits = 0xf'0000'00ff;
  return processor.is_amd_zen && processor.kernel_version < 510 && encoding.type == PERF_TYPE_RAW &&
         (encoding.config & event_number_bits) == 0x003;
}

PlannedEvent plan_event(const NamedEvent& named, const PresetEvent& preset, const Processor& processor) {
  PlannedEvent planned{{.name = named.name, .period = named.period.value_or(0)}};
  profile::Event& event = planned.event;
  std::optional<Encoding> encoding = encode_event(named.name);
  if (!encoding && preset.code != 0) encoding = Encoding{PERF_TYPE_RAW, preset.code};
  if (!encoding && !processor.same_core_as.empty())
    encoding = encode_event_as(processor.same_core_as, named.name);
  if (!encoding || !named.well_formed) {
    planned.obstacle = encoding ? "the period is not a whole number from 1 up"
                       : processor.is_known
                           ? "its processor has no such event"
                           : "libpfm4 doesn't know its processor, " + processor.names.front() +
                                 "; give the event's raw code, as in -e r01c7, or build "
                                 "ovcollect with a newer libpfm4";
    return planned;
  }
  event.role = preset.flops > 0 ? EventRole::flops : role_of(named.name, *encoding);
  if (preset.flops > 0) event.weight = preset.flops * (preset.per_128_bits ? processor.sve_bits / 128.0 : 1);
  const Periods periods = periods_of(event, *encoding);
  event.period = std::max(named.period.value_or(periods.usual), periods.least);
  planned.period_raised = named.period && *named.period < event.period;

  planned.encodings = for_each_core(named.name, *encoding, processor);
  if (encoding->kernel_only) {
    planned.obstacle = "only events of user mode are sampled; the topology view has switches and migrations";
  } else if (is_miscounted(*encoding, processor)) {
    planned.obstacle = "Linux before 5.10 miscounts it on AMD processors";
  } else if (encoding->type != PERF_TYPE_SOFTWARE && planned.encodings.size() < processor.core_types.size()) {
    planned.obstacle = "only some of its kinds of core have the event";
  }
  return planned;
}

bool same_name(const std::string& a, const std::string& b) {
  return strcasecmp(a.c_str(), b.c_str()) == 0;
}

}  // namespace

std::vector<std::string> split_list(std::string_view list, char separator) {
  std::vector<std::string> words;
  while (!list.empty()) {
    const std::string_view word = take_until(list, separator);
    if (const std::size_t first = word.find_first_not_of(' '); first != std::string_view::npos)
      words.emplace_back(word.substr(first, word.find_last_not_of(' ') + 1 - first));
  }
  return words;
}

NamedEvent parse_event(std::string_view text) {
  const std::size_t at = text.find('@');
  if (at == std::string_view::npos) return {std::string(text)};
  // The kernel refuses a period whose top bit is set.
  const std::int64_t period = parse_integer<std::int64_t>(text.substr(at + 1)).value_or(0);
  if (period <= 0) return {std::string(text.substr(0, at)), std::nullopt, false};
  return {std::string(text.substr(0, at)), period};
}

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const Preset& preset : presets()) {
    for (const std::string& name : split_list(preset.names, ' ')) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

const Preset* find_preset(const std::string& name, const Processor* processor) {
  for (const Preset& preset : presets()) {
    const auto is_name = [&](const std::string& own) { return same_name(own, name); };
    const auto fits = [&](const std::string& pattern) {
      return processor == nullptr || fnmatch(pattern.c_str(), processor->names.front().c_str(), 0) == 0;
    };
    if (std::ranges::any_of(split_list(preset.names, ' '), is_name) &&
        std::ranges::any_of(split_list(preset.processors, ' '), fits)) {
      return &preset;
    }
  }
  return nullptr;
}

std::vector<PlannedEvent> plan_events(std::string_view events, std::string_view presets,
                                      const Processor& processor) {
  struct Wanted {
    NamedEvent named;
    PresetEvent preset;
  };
  std::vector<Wanted> wanted;
  const auto entry = [&](const NamedEvent& named) -> Wanted& {
    const auto earlier = std::ranges::find_if(
        wanted, [&](const Wanted& other) { return same_name(other.named.name, named.name); });
    return earlier != wanted.end() ? *earlier : wanted.emplace_back(Wanted{named});
  };
  for (const std::string& text : split_list(events, ',')) entry(parse_event(text));
  std::vector<PlannedEvent> unsuited;
  bool has_flops = false;
  for (const std::string& name : split_list(presets, ',')) {
    if (const Preset* preset = find_preset(name, &processor)) {
      has_flops = has_flops || preset->events.front().flops > 0;
      for (const PresetEvent& event : preset->events) entry({std::string(event.name)}).preset = event;
    } else if (std::ranges::none_of(unsuited, [&](const auto& other) { return other.event.name == name; })) {
      const Preset* elsewhere = find_preset(name, nullptr);
      const bool is_flops = elsewhere != nullptr && elsewhere->events.front().flops > 0;
      unsuited.push_back({.event = {.name = name, .role = is_flops ? EventRole::flops : EventRole::other},
                          .obstacle = "there is no such preset for its processor"});
    }
  }
  std::vector<PlannedEvent> planned;
  for (const auto& [named, preset] : wanted) planned.push_back(plan_event(named, preset, processor));
  for (PlannedEvent& preset : unsuited) {
    if (has_flops) preset.event.role = EventRole::other;  // It must not make another preset's FLOPs unknown.
    planned.push_back(std::move(preset));
  }
  return planned;
}

}  // namespace ov::collector
