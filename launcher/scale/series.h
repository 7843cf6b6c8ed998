// The runs of a study, from lists on the command line or from a ONE View configuration.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "launcher/collect/options.h"

namespace ov::launcher {

using Placeholders = std::map<std::string, std::string>;

struct SeriesRun {
  static constexpr std::size_t max_bytes = 128 << 10;  // Linux passes no longer argument or variable.

  std::string name;
  Placeholders placeholders;  // {ranks}, {threads}, {workers}, {nodes}, {name} and the user's own.
  std::map<std::string, std::optional<std::string>>
      environment;  // As variables.h reads them. No value unsets.
  std::filesystem::path directory;
  std::string command;  // Shell text for one command, with any redirections.
};

struct Series {
  static constexpr std::size_t max_bytes = 32 << 20;  // Of the commands of all runs and repeats.

  std::string program;  // For the name of the default folder.
  std::vector<SeriesRun> runs;
  std::uint32_t repeats = 1;
  std::vector<std::string> warnings;
};

// As typed: each list is separated by commas.
struct SeriesLists {
  std::string ranks;
  std::string threads;
  std::string nodes;
  std::string ranks_per_node;
  std::string names;
  Words values;  // NAME=LIST.

  bool operator==(const SeriesLists&) const = default;
};

// These throw profile::Error. `also_filled` is other text in which placeholders count.
Series series_from_lists(const SeriesLists& lists, const Words& command, const std::string& also_filled);
Series series_from_config(const std::filesystem::path& file);

// A run with only the standard placeholders and its name, which is RANKSxTHREADS if `name` is empty.
SeriesRun sized_run(const std::string& name, std::uint32_t ranks, std::uint32_t threads, std::uint32_t nodes);

// The first number of OMP_NUM_THREADS, else 1.
std::uint32_t threads_of(std::string_view omp_num_threads);

// Replaces {NAME} and {NAME*FACTOR}. Other braces stay, but a slip for a name is refused.
std::string fill_placeholders(std::string_view text, const Placeholders& placeholders,
                              bool for_shell = false);

std::string_view without_blanks(std::string_view text);

// Throws profile::Error for more than Series::max_bytes.
void check_series_size(std::size_t bytes);

// A whole number from 1 up. Throws profile::Error, whose text starts with `what`.
std::uint32_t parse_count(std::string_view text, const std::string& what);

}  // namespace ov::launcher
