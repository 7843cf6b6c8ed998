#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/nearest_word.h"
#include "collector/events.h"
#include "launcher/collect/messages.h"
#include "launcher/events/events_command.h"

namespace ov::launcher {
namespace {

constexpr std::size_t most_suggestions = 4;

// Slips of a letter or two first, then longer names that hold this one, then the unit masks of its event.
std::vector<std::string> near_events(const std::string& name) {
  std::set<std::string> distinct;
  for (const collector::ListedEvent& event : collector::events_anywhere()) distinct.insert(event.name);
  std::vector<std::string> known(distinct.begin(), distinct.end());
  std::ranges::stable_sort(known, {}, &std::string::size);
  std::vector<std::string> near;
  const auto suggest = [&](const std::string& match) {
    const auto is_same = [&](const std::string& other) {
      return strcasecmp(other.c_str(), match.c_str()) == 0;
    };
    if (!match.empty() && near.size() < most_suggestions && std::ranges::none_of(near, is_same))
      near.push_back(match);
  };
  suggest(nearest_word(name, known));
  std::vector<std::string> bare;
  for (const std::string& event : known) bare.push_back(event.substr(0, event.find(':')));
  const std::string meant = nearest_word(name.substr(0, name.find(':')), bare);
  for (const std::string& part : {name, meant.empty() ? name : meant + ':'}) {
    for (const std::string& event : known) {
      if (strcasestr(event.c_str(), part.c_str()) != nullptr) suggest(event);
    }
  }
  return near;
}

void check_event(const std::string& text) {
  const collector::NamedEvent event = collector::parse_event(text);
  if (!event.well_formed || event.name.empty()) {
    throw Refusal(
        fmt::format("-e {} is not NAME or NAME@PERIOD. A period is a whole number from 1 up, as in "
                    "page-faults@100",
                    shell_quoted(text)));
  }
  if (collector::is_event_anywhere(event.name)) return;
  if (collector::find_preset(event.name, nullptr) != nullptr)
    throw Refusal(fmt::format("{0} is a preset, not an event. Write -p {0}", event.name));
  const std::vector<std::string> near = near_events(event.name);
  throw Refusal(fmt::format("there is no event {}. {}`ovcollect events` lists them", shell_quoted(event.name),
                            near.empty() ? "" : fmt::format("Did you mean {}? ", fmt::join(near, " or "))));
}

void check_preset(const std::string& name) {
  if (collector::find_preset(name, nullptr) != nullptr) return;
  const std::vector<std::string> known = collector::preset_names();
  const std::string near = nearest_word(name, known);
  throw Refusal(fmt::format("there is no preset {}. {}The presets are {}", shell_quoted(name),
                            near.empty() ? "" : "Did you mean " + near + "? ", fmt::join(known, ", ")));
}

}  // namespace

void check_event_names(std::string_view events, std::string_view presets) {
  const std::vector<std::string> named = collector::split_list(events, ',');
  if (named.size() > collector::max_events) {
    throw Refusal(
        fmt::format("{} events were named, but one run can sample at most {}. Split them over several runs",
                    named.size(), collector::max_events));
  }
  std::ranges::for_each(named, check_event);
  std::ranges::for_each(collector::split_list(presets, ','), check_preset);
}

}  // namespace ov::launcher
