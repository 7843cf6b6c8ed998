// Objects are paired in passes, each on one key, and what a pass leaves goes to the next. The first key is
// exact. The others allow for an edit (lines that moved, a renamed program, a changed signature), so they
// never pair objects of one build: there, two that differ are two. The loosest pair only where both sides
// have as many.
#include "analysis/compare/matching.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "analysis/compare/builds.h"

namespace ov::analysis {
namespace {

constexpr std::size_t first_loose_key = 3;

template <class... Parts>
std::uint64_t likeness_key(const Parts&... parts) {
  std::uint64_t key = 0;
  ((key = (key ^ key >> 29 ^ std::hash<Parts>{}(parts)) * 0x9e3779b97f4a7c15 + 1), ...);
  return key | 1;
}

std::vector<std::uint32_t> number_objects(std::vector<Likeness>& known, std::vector<Likeness> seen) {
  std::vector<std::uint32_t> numbers(seen.size(), none);
  std::vector<bool> taken(known.size());
  for (std::size_t pass = 0; pass < Likeness::max_keys && !known.empty(); ++pass) {
    std::unordered_map<std::uint64_t, std::array<std::vector<std::uint32_t>, 2>> groups;
    for (std::uint32_t i = 0; i < seen.size(); ++i) {
      if (numbers[i] == none && seen[i].keys[pass] != 0) groups[seen[i].keys[pass]][1].push_back(i);
    }
    for (std::uint32_t i = 0; i < known.size(); ++i) {
      const auto group = taken[i] ? groups.end() : groups.find(known[i].keys[pass]);
      if (group != groups.end()) group->second[0].push_back(i);
    }
    for (auto& [key, group] : groups) {
      auto& [earlier, later] = group;
      if (pass >= first_loose_key && earlier.size() != later.size()) continue;
      std::ranges::sort(earlier, {},
                        [&](std::uint32_t i) { return std::tuple(known[i].line, known[i].heat, i); });
      std::ranges::sort(later, {}, [&](std::uint32_t i) { return std::pair(seen[i].line, i); });
      for (std::size_t i = 0; i < std::min(earlier.size(), later.size()); ++i) {
        const std::string& build = seen[later[i]].build_id;
        if (pass > 0 && !build.empty() && build == known[earlier[i]].build_id) continue;
        numbers[later[i]] = earlier[i];
        taken[earlier[i]] = true;
      }
    }
  }
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (numbers[i] == none) numbers[i] = known.size(), known.emplace_back();
    known[numbers[i]] = std::move(seen[i]);
  }
  return numbers;
}

const Module& module_of(const Model& model, const Function& function) {
  static const Module no_module;
  return function.module == none ? no_module : model.modules[function.module];
}

// Compilers name a lambda, and a Fortran main program, each in their own way.
bool is_named_by_compiler(std::string_view name) {
  return std::ranges::any_of(std::array{"{lambda", "$_", "MAIN_", "_QQmain"},
                             [&](const char* mark) { return name.find(mark) != std::string_view::npos; });
}

std::vector<Likeness> function_likenesses(const Model& model, const SourceProfile& source) {
  std::set<std::string_view> executables;
  for (const Process& process : model.processes) executables.insert(process.executable);
  std::unordered_map<std::string_view, std::uint32_t> first_lines;
  for (const Function& function : source.functions) first_lines.try_emplace(function.name, function.line);

  std::vector<Likeness> all;
  for (const Function& function : source.functions) {
    const Module& module = module_of(model, function);
    const std::string_view name = function.name;
    const std::string_view file = source_name(model, function.file);
    Likeness& likeness =
        all.emplace_back(Likeness{{}, module.build_id, function.line, std::uint32_t(all.size())});
    likeness.keys[0] =
        likeness_key(module.build_id.empty() ? module.name : module.build_id, name, file, function.line);
    if (function.kind == profile::FunctionKind::unnamed) continue;  // Its name is an address.

    // A program may have been renamed, and a library's name holds its version.
    const std::string role =
        executables.contains(module.path) ? "/" : module.name.substr(0, module.name.find(".so"));
    // The name of an OpenMP body holds its line.
    const std::string_view parent = without_openmp_suffix(name);
    const bool outlined = parent.size() < name.size();
    if (const auto first = first_lines.find(parent); first != first_lines.end() && function.line != 0) {
      likeness.keys[1] = outlined ? likeness_key(role, parent, file, function.line - first->second)
                                  : likeness_key(module.name, name, file);
    }
    likeness.keys[2] = likeness_key(role, name, file);
    likeness.keys[3] = likeness_key(role, parent, outlined, file);
    likeness.keys[4] = likeness_key(role, parent, outlined);
    if (file.empty()) continue;
    if (parent.ends_with(')'))
      likeness.keys[5] = likeness_key(role, parent.substr(0, parent.rfind('(')), outlined, file);
    likeness.keys[6] = likeness_key(name, file);  // A library may now be linked statically.
    if (is_named_by_compiler(name)) likeness.keys[7] = likeness_key(role, file, function.line);
  }
  return all;
}

std::vector<Likeness> loop_likenesses(const Model& model, const SourceProfile& source,
                                      const std::vector<std::uint32_t>& functions) {
  std::vector<Likeness> all;
  std::vector<std::uint32_t> depths;
  for (const Loop& loop : source.loops) {
    const Function& function = source.functions[loop.function];
    const std::uint32_t owner = functions[loop.function];
    const std::uint32_t depth = depths.emplace_back(loop.parent == none ? 0 : depths[loop.parent] + 1);
    const std::string_view file = source_name(model, loop.file);
    const std::string& build = module_of(model, function).build_id;
    Likeness& likeness = all.emplace_back(Likeness{{}, build, loop.first_line, std::uint32_t(all.size())});
    likeness.keys[0] = likeness_key(owner, build, loop.number, file, loop.first_line, loop.last_line);
    if (loop.first_line == 0) continue;

    const std::uint32_t offset = loop.first_line - (loop.file == function.file ? function.line : 0);
    const std::uint32_t length = loop.last_line - loop.first_line;
    likeness.keys[1] = likeness_key(owner, file, offset, length, depth);
    likeness.keys[2] = likeness_key(owner, file, loop.first_line, length, depth);
    likeness.keys[3] = likeness_key(owner, file, offset);
    likeness.keys[4] = likeness_key(owner, file, loop.first_line);
    likeness.keys[5] = likeness_key(owner, file, length, depth);
    // Compilers disagree on a loop's first and last line.
    likeness.keys[6] = likeness_key(owner, file, loop.last_line, depth);
    likeness.keys[7] = likeness_key(owner, file, depth);
  }
  return all;
}

}  // namespace

Matcher::Numbers Matcher::add(const Model& model, const SourceProfile& source) {
  Numbers numbers{number_objects(functions_, function_likenesses(model, source))};
  numbers.loops = number_objects(loops_, loop_likenesses(model, source, numbers.functions));
  return numbers;
}

}  // namespace ov::analysis
