// `ovcollect events`, and the check of event names that comes before a job.
#pragma once

#include <string>
#include <string_view>

namespace ov::launcher {

struct EventsRequest {
  std::string filter;
  std::string format = "text";
  bool all = false;  // Also those that this host can't count.
};

void list_events(const EventsRequest& request);

// Throws a Refusal for a name that no processor has. Both lists are separated by commas.
void check_event_names(std::string_view events, std::string_view presets);

}  // namespace ov::launcher
