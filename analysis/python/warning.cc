#include "analysis/python/warning.h"

#include <fmt/format.h>

namespace ov::analysis {
namespace {

std::optional<std::string> python_warning(const profile::PythonStatus& status) {
  if (status.state < PythonState::unknown_version) return std::nullopt;
  constexpr std::string_view effect = "Python functions have no names and show as [Python]";
  const std::string version = fmt::format("Python {}.{}", status.version >> 24, status.version >> 16 & 0xff);
  if (status.state == PythonState::unreadable) {
    return fmt::format("{}, because this {} is not laid out as its releases are; use a standard build",
                       effect, version);
  }
  const bool is_prerelease = (status.version & 0xf0) < 0xc0;
  const std::string which = status.version == 0 ? fmt::format("older than 3.{}", oldest_python_minor)
                            : is_prerelease     ? "an alpha or beta of " + version
                                                : version;
  return fmt::format("{}, because the interpreter is {}; use a release of CPython 3.{} to 3.{}", effect,
                     which, oldest_python_minor, newest_python_minor);
}

}  // namespace

std::set<std::string> python_warnings(const std::vector<const ProcessSums*>& processes) {
  std::set<std::string> warnings;
  for (const ProcessSums* process : processes) {
    if (auto warning = python_warning(process->status.python)) warnings.insert(std::move(*warning));
  }
  return warnings;
}

}  // namespace ov::analysis
