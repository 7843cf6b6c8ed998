// The command line of a collection. Every option only sets its variable, which is how it reaches the ranks.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace ov::launcher {

using Words = std::vector<std::string>;

struct CommandLine {
  std::map<std::string, std::string> variables;
  Words command;
  bool help = false;
  bool version = false;
};

// `arguments` is without the program's name. Throws Refusal.
CommandLine parse_command_line(const Words& arguments);

// Splits the value of --mpi-command as a shell would. Throws Refusal.
Words split_mpi_command(const std::string& text);

std::string help_text();

}  // namespace ov::launcher
