#include "launcher/collect/forwarding.h"

#include <strings.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>

#include "base/text.h"
#include "job/environment.h"
#include "job/launch.h"
#include "launcher/collect/installation.h"
#include "launcher/collect/program.h"

namespace ov::launcher {
namespace {

constexpr const char* agent_name = "ovcollect-agent";
constexpr const char* library_variable = "OVCOLLECT_LIBRARY";
constexpr const char* exported_prefix = "OMPI_OVEXPORT_";  // Before each name in OVCOLLECT_EXPORT.
constexpr const char* next_agent_variable = "OVCOLLECT_NEXT_AGENT";

struct AgentParameter {
  const char* variable;
  std::string_view name;
  const char* user_file;
};

constexpr AgentParameter agent_parameters[] = {
    {"OMPI_MCA_orte_fork_agent", "orte_fork_agent", "/.openmpi/mca-params.conf"},         // Open MPI 4
    {"PRTE_MCA_odls_base_exec_agent", "odls_base_exec_agent", "/.prte/mca-params.conf"},  // Open MPI 5
};

void put_variable(const std::string& name, const std::string& value) {
  setenv(name.c_str(), value.c_str(), 1);
}

Words split_on(std::string_view text, std::string_view separators) {
  Words words;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) words.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return words;
}

Words variables_named(std::string_view prefix) {
  Words names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view text = *entry;
    if (text.starts_with(prefix)) names.emplace_back(take_until(text, '='));
  }
  return names;
}

// Our variable would override what the user's own file of parameters says.
std::string agent_in_user_file(const AgentParameter& parameter) {
  const std::string path = std::string(job::variable("HOME")) + parameter.user_file;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  std::string agent;
  for (char line[4096]; file && std::fgets(line, sizeof line, file.get()) != nullptr;) {
    std::string_view value = line;
    if (split_on(take_until(value, '='), " \t") != Words{std::string(parameter.name)}) continue;
    agent.clear();
    for (const std::string& word : split_on(value, " \t\r\n\"")) agent += word + " ";
  }
  return agent;
}

void install_agent(const std::string& agent, Words& command) {
  std::string users;
  for (const AgentParameter& parameter : agent_parameters) {
    const std::string_view set = job::variable(parameter.variable);
    const std::string found = set.empty() ? agent_in_user_file(parameter) : std::string(set);
    if (!found.empty()) users = found;
    put_variable(parameter.variable, agent);
  }
  for (std::size_t i = 2; i < command.size() && job::is_launcher(command[0].c_str()); ++i) {
    bool names_agent = command[i - 1] == "--exec-agent";
    for (const AgentParameter& parameter : agent_parameters) {
      names_agent = names_agent || (command[i - 1] == parameter.name && command[i - 2].ends_with("mca"));
    }
    if (names_agent) users = std::exchange(command[i], agent);
  }
  if (!users.empty() && base_name(users) != agent_name) put_variable(next_agent_variable, users);
}

// After sbatch --export=NONE, or a list, srun passes on only the variables that `list` names.
void extend_slurm_exports(const char* list) {
  if (*job::variable(list) == '\0') return;
  std::string exports = job::variable(list);
  const std::string first = exports.substr(0, exports.find(','));
  const auto starts_with = [&](const char* word) { return strcasecmp(first.c_str(), word) == 0; };
  if (starts_with("ALL")) return;
  exports = starts_with("NONE") || starts_with("NIL") ? "" : exports + ",";
  for (const std::string& name : variables_named("OVCOLLECT_")) exports += name + ",";
  for (const std::string& name : split_on(job::variable("OVCOLLECT_EXPORT"), ", ")) exports += name + ",";
  put_variable(list, exports + "LD_PRELOAD,ASAN_OPTIONS");
}

// Open MPI looks in --path, then on the PATH, then in the working folder, but gives an agent the bare name.
std::string as_open_mpi_finds(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  for (const std::string& folder : split_on(job::variable("OMPI_exec_path"), ":")) {
    if (auto path = find_program(folder + "/" + name)) return *path;
  }
  return find_program(name) ? name : find_program("./" + name).value_or(name);
}

}  // namespace

void preload(const std::string& library) {
  std::string list = library;
  for (const std::string& other : split_on(job::variable("LD_PRELOAD"), ": ")) {
    if (base_name(other) != library_name) list += ":" + other;
  }
  put_variable("LD_PRELOAD", list);
  // A program built with AddressSanitizer refuses to start if any library comes before its run-time.
  const std::string asan = job::variable("ASAN_OPTIONS");
  if (asan.find("verify_asan_link_order") == std::string::npos) {
    put_variable("ASAN_OPTIONS", "verify_asan_link_order=0" + (asan.empty() ? "" : ":" + asan));
  }
}

void forward_to_ranks(const std::filesystem::path& folder, Words& command) {
  put_variable(library_variable, folder / library_name);
  install_agent(private_program(agent_name, folder), command);
  for (const std::string& name : variables_named("OVCOLLECT_")) {
    put_variable("OMPI_" + name, job::variable(name.c_str()));
  }
  for (const std::string& name : split_on(job::variable("OVCOLLECT_EXPORT"), ", ")) {
    if (const char* value = std::getenv(name.c_str())) put_variable(exported_prefix + name, value);
  }
  for (const char* list : {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}) extend_slurm_exports(list);
}

Words receive_at_rank(Words rank_command) {
  for (const std::string& twin : variables_named("OMPI_OVCOLLECT_")) {
    setenv(twin.c_str() + std::string_view("OMPI_").size(), job::variable(twin.c_str()), 0);
  }
  for (const std::string& twin : variables_named(exported_prefix)) {
    setenv(twin.c_str() + std::string_view(exported_prefix).size(), job::variable(twin.c_str()), 0);
  }
  if (const std::string library = job::variable(library_variable); !library.empty()) preload(library);
  Words command = split_on(job::variable(next_agent_variable), " ");
  if (command.empty()) rank_command[0] = as_open_mpi_finds(rank_command[0]);
  command.insert(command.end(), rank_command.begin(), rank_command.end());
  return command;
}

}  // namespace ov::launcher
