// The ovcollect command. It stands before every job, and before every rank when it is inside a launcher, so
// it loads as little as it can, and leaves whatever reads experiments to ovcollect-report.
#include <cstdio>

#include "launcher/collect/child.h"
#include "launcher/collect/collect.h"
#include "launcher/collect/doctor.h"
#include "launcher/collect/installation.h"
#include "launcher/collect/messages.h"

namespace ov::launcher {
namespace {

int dispatch(Words arguments) {
  const std::string first = arguments.empty() ? "" : arguments[0];
  if (first == "report" || first == "scale" || first == "events") {
    arguments.insert(arguments.begin(), private_program("ovcollect-report", library_folder()));
    become(arguments);
  }
  if (first == "doctor") return doctor({arguments.begin() + 1, arguments.end()});
  const CommandLine line =
      parse_command_line(arguments.empty() || first == "help" ? Words{"--help"} : arguments);
  if (!line.help && !line.version) end_like(collect(line));
  std::fputs(line.help ? help_text().c_str() : "ovcollect " OVCOLLECT_VERSION "\n",
             arguments.empty() ? stderr : stdout);
  return arguments.empty() ? 2 : 0;
}

}  // namespace
}  // namespace ov::launcher

int main(int argc, char** argv) {
  using namespace ov::launcher;
  try {
    return dispatch({argv + 1, argv + argc});
  } catch (const Refusal& refusal) {
    say_once(refusal);
    return refusal.status;
  } catch (const std::exception& error) {
    say_once(Refusal(error.what(), 2, Refusal::Scope::host));
    return 2;
  }
}
