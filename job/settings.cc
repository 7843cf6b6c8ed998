#include "job/settings.h"

#include <algorithm>
#include <cstdio>
#include <initializer_list>

#include "base/text.h"
#include "job/environment.h"

namespace ov::job {
namespace {

// Digits with at most one point. strtod would want a comma for it in many locales.
std::optional<double> parse_decimal(std::string_view text) {
  double value = 0;
  double divisor = 1;
  bool point = false;
  bool digits = false;
  for (const char c : text) {
    if (c == '.' && !point) {
      point = true;
    } else if (c >= '0' && c <= '9') {
      digits = true;
      value = value * 10 + (c - '0');
      if (point) divisor *= 10;
    } else {
      return std::nullopt;
    }
  }
  return digits ? std::optional(value / divisor) : std::nullopt;
}

std::optional<std::uint32_t> parse_rank(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return parse_integer<std::uint32_t>(text);
}

// Whether the list holds the rank, or nothing if it is no list.
std::optional<bool> search_list(std::string_view list, std::uint32_t rank) {
  if (list.ends_with(',')) return std::nullopt;
  bool found = false;
  while (!list.empty()) {
    std::string_view range = take_until(list, ',');
    const bool single = range.find('-') == std::string_view::npos;
    const auto first = parse_rank(take_until(range, '-'));
    const auto last = single ? first : parse_rank(range);
    if (!first || !last || *first > *last) return std::nullopt;
    found = found || (*first <= rank && rank <= *last);
  }
  return found;
}

bool is_one_of(const char* text, std::initializer_list<const char*> words) {
  for (const char* word : words) {
    // The words are in lower case. strcasecmp would cost each process two page faults.
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
    if (std::ranges::equal(std::string_view(text), std::string_view(word), {}, lower)) return true;
  }
  return false;
}

// One option's variable. A bad value leaves the setting as it was.
struct Option {
  const char* option;
  const char* name;
  Settings& settings;
  const char* text = variable(name);

  void refuse(const char* remedy) const {
    if (settings.error[0] != '\0') return;
    std::snprintf(settings.error, sizeof settings.error, "%s (%s) can't be '%.60s': give %s", option, name,
                  text, remedy);
    for (char* c = settings.error; *c != '\0'; ++c) {
      if (*c < ' ' || *c > '~') *c = '?';
    }
  }

  void read(bool& flag) const {
    flag = is_one_of(text, {"1", "true", "yes", "on"});
    if (!flag && !is_one_of(text, {"", "0", "false", "no", "off"})) refuse("1 or 0");
  }

  void read(double& number, double least, double most, const char* remedy) const {
    if (*text == '\0') return;
    const auto value = parse_decimal(text);
    if (value && *value >= least && *value <= most) {
      number = *value;
    } else {
      refuse(remedy);
    }
  }

  void read(Engine& engine) const {
    if (is_one_of(text, {"perf", "perf-async"})) {
      engine = Engine::perf;
    } else if (is_one_of(text, {"timer"})) {
      engine = Engine::timer;
    } else if (!is_one_of(text, {"", "auto"})) {
      refuse("auto, perf or timer");
    }
  }

  void read_ranks(const char*& list) const {
    if (search_list(text, 0).has_value()) {
      list = text;
    } else {
      refuse("ranks and ranges, such as 0,4-7");
    }
  }
};

const char* with_flops_preset(const char* presets) {
  static char joined[1024];
  std::snprintf(joined, sizeof joined, "FLOPS%s%s", *presets != '\0' ? "," : "", presets);
  return joined;
}

}  // namespace

Settings read_settings() {
  Settings s;
  s.folder = variable("OVCOLLECT_XP");
  s.events = variable("OVCOLLECT_EVENT");
  s.presets = variable("OVCOLLECT_PROFILE");
  const Option rate{"--rate", "OVCOLLECT_RATE", s};
  rate.read(s.rate_hz, 1, 100'000, "samples per second, from 1 to 100000");
  s.is_rate_fixed = *rate.text != '\0';
  Option{"--delay", "OVCOLLECT_DELAY", s}.read(s.delay_s, 0, 1e8, "a number of seconds, such as 2.5");
  Option{"--engine", "OVCOLLECT_ENGINE", s}.read(s.engine);
  Option{"--sample-ranks", "OVCOLLECT_SAMPLE_RANKS", s}.read_ranks(s.sample_ranks);
  Option{"--replace", "OVCOLLECT_REPLACE", s}.read(s.replace);
  Option{"--no-mpi-counts", "OVCOLLECT_NO_MPI_COUNTS", s}.read(s.no_mpi_counts);
  Option{"--no-io-counts", "OVCOLLECT_NO_IO_COUNTS", s}.read(s.no_io_counts);
  Option{"--timings", "OVCOLLECT_TIMINGS", s}.read(s.timings);
  Option{"--quiet", "OVCOLLECT_QUIET", s}.read(s.quiet);
  bool with_flops = false;
  Option{"--with-FLOPS", "OVCOLLECT_WITH_FLOPS", s}.read(with_flops);
  if (with_flops) s.presets = with_flops_preset(s.presets);
  return s;
}

bool list_holds(const char* list, std::uint32_t rank) {
  return *list == '\0' || search_list(list, rank).value_or(false);
}

}  // namespace ov::job
