#include "profile/named_frame.h"

#include <array>
#include <map>

#include "base/text.h"

namespace ov::profile {
namespace {

struct KindNames {
  const char* module;
  FunctionKind function;
};

constexpr std::array<KindNames, static_cast<std::size_t>(NamedFrameKind::count)> kind_names{{
    {"[generated code]", FunctionKind::generated},
    {"[Python]", FunctionKind::python},
    {"[named regions]", FunctionKind::named_region},
}};

ModuleNames describe_lines(NamedFrameKind kind, const std::map<std::uint64_t, const NamedLine*>& lines) {
  ModuleNames names{.module = module_of(kind)};
  std::map<std::string_view, std::uint32_t> files;
  for (const auto& [address, line] : lines) {
    const NamedFrame& frame = line->frame;
    std::uint32_t file = none;
    if (!frame.file.empty()) file = files.try_emplace(frame.file, files.size()).first->second;
    if (file == names.files.size()) names.files.push_back(frame.file);
    const std::uint64_t start = address - line->line;
    if (names.functions.empty() || names.functions.back().start != start) {
      names.functions.push_back(
          {start, frame.name, kind_names[static_cast<std::size_t>(kind)].function, file, frame.first_line});
    }
    const auto function = static_cast<std::uint32_t>(names.functions.size() - 1);
    names.sites.push_back({.address = address, .function = function, .file = file, .line = line->line});
  }
  return names;
}

}  // namespace

std::uint64_t NamedFrame::address() const {
  return hash_text(name, hash_text(file) + first_line);
}

Module module_of(NamedFrameKind kind) {
  return {.path = kind_names[static_cast<std::size_t>(kind)].module};
}

std::vector<ModuleNames> names_of(const std::vector<NamedLine>& lines) {
  std::map<NamedFrameKind, std::map<std::uint64_t, const NamedLine*>> by_kind;
  for (const NamedLine& line : lines) by_kind[line.frame.kind][line.frame.address() + line.line] = &line;
  std::vector<ModuleNames> modules;
  modules.reserve(by_kind.size());
  for (const auto& [kind, by_address] : by_kind) modules.push_back(describe_lines(kind, by_address));
  return modules;
}

}  // namespace ov::profile
