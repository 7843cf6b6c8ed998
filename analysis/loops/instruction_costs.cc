#include "analysis/loops/instruction_costs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/descriptor.h"

namespace ov::analysis {
namespace {

// After a crash, the analyser is started again behind the instruction that caused it.
constexpr int most_analyser_starts = 8;

std::string analyser_path() {
  if (const char* const path = std::getenv("OVCOLLECT_ANALYSER")) return path;
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown).replace_filename("ovcollect-analyser");
}

// Its input and output are files in memory, so neither side can block the other.
std::string run_analyser(std::string triple, std::string processor, const std::string& request) {
  const Descriptor input(::memfd_create("request", MFD_CLOEXEC)),
      output(::memfd_create("answer", MFD_CLOEXEC));
  if (::pwrite(input.get(), request.data(), request.size(), 0) != static_cast<ssize_t>(request.size()))
    return {};
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  std::string path = analyser_path();
  char* const arguments[] = {path.data(), triple.data(), processor.data(), nullptr};
  pid_t child = 0;
  const int error = ::posix_spawn(&child, path.c_str(), &actions, nullptr, arguments, environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {};
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
  std::string answer(std::max<off_t>(::lseek(output.get(), 0, SEEK_END), 0), '\0');
  answer.resize(std::max<ssize_t>(::pread(output.get(), answer.data(), answer.size(), 0), 0));
  return answer;
}

InstructionCost parse_cost(const std::string& line, std::size_t ports) {
  const std::size_t bar = std::min(line.find('|'), line.size());
  InstructionCost cost;
  cost.text = line.substr(std::min(line.find_first_not_of("| ", bar), line.size()));
  std::istringstream numbers(line.substr(0, bar));
  cost.is_known = static_cast<bool>(numbers >> cost.micro_operations >> cost.latency >> cost.full_latency);
  for (InstructionCost::Use use; numbers >> use.port >> use.cycles && use.port < ports;)
    cost.uses.push_back(use);
  return cost;
}

}  // namespace

std::string why_no_analyser() {
  const std::string path = analyser_path();
  if (::access(path.c_str(), F_OK) == 0)
    return fmt::format("The analyser, {}, gave no answer: run it to see why.", path);
  if (std::getenv("OVCOLLECT_ANALYSER") != nullptr)
    return fmt::format("OVCOLLECT_ANALYSER names {}, which does not exist.", path);
  return "This ovcollect was built without its analyser, which needs LLVM 19 or later.";
}

double ProcessorPorts::throughput(const InstructionCost& cost) const {
  double cycles = cost.micro_operations / width;
  for (const InstructionCost::Use& use : cost.uses)
    cycles = std::max(cycles, use.cycles / ports[use.port].units);
  return 1 / cycles;
}

std::optional<InstructionCosts> ask_analyser(std::string_view triple, std::string_view processor,
                                             std::span<const InstructionBytes> instructions) {
  InstructionCosts result;
  for (int start = 0; start < most_analyser_starts && result.costs.size() < instructions.size(); ++start) {
    std::string request;
    for (const InstructionBytes& each : instructions.subspan(result.costs.size())) {
      const std::span bytes(reinterpret_cast<const std::uint8_t*>(each.bytes.data()), each.bytes.size());
      fmt::format_to(std::back_inserter(request), "{:x} {:02x}\n", each.address, fmt::join(bytes, ""));
    }
    std::istringstream answer(run_analyser(std::string(triple), std::string(processor), request));
    std::string line;
    std::getline(answer, line);
    std::istringstream head(line);
    if (!(head >> result.width) || result.width < 1) return std::nullopt;
    result.ports.clear();
    for (ProcessorPorts::Port port; head >> port.name >> port.units;)
      result.ports.push_back({port.name, std::max(port.units, 1.0)});
    while (std::getline(answer, line) && !answer.eof())
      result.costs.push_back(parse_cost(line, result.ports.size()));
    result.costs.emplace_back();
  }
  result.costs.resize(instructions.size());
  return result;
}

}  // namespace ov::analysis
