#include "analysis/read/code_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/python/attribution.h"
#include "base/source_paths.h"

namespace ov::analysis {

std::uint32_t StringPool::number(const std::string& text) {
  const auto [entry, is_new] = numbers_.try_emplace(text, strings_.size());
  if (is_new) strings_.push_back(text);
  return entry->second;
}

CodeTable::CodeTable(std::vector<CategoryRule> rules) : rules_(std::move(rules)) {
  functions = {{{.name = "[unknown]"}, none, {Family::runtime, Category::others}},
               {{.name = "[kernel]"}, none, {Family::runtime, Category::system}},
               {{.name = "[blocked]"}, none, {Family::runtime, Category::others}},
               {{.name = "[generated code]"}, none, {Family::runtime, Category::others}},
               {{.name = "[waiting for the GIL]"}, none, {Family::runtime, Category::pthread}},
               {{.name = "[mpi4py]"}, none, {Family::application, Category::python}},
               {{.name = "[import]"}, none, {Family::application, Category::python}},
               {{.name = "[process start]"}, none, {Family::runtime, Category::system}},
               {{.name = "[process exit]"}, none, {Family::runtime, Category::system}},
               {{.name = "[not sampled]"}, none, {Family::runtime, Category::others}},
               {{.name = "[MPI progress]"}, none, {Family::runtime, Category::mpi}},
               {{.name = "[MPI, call unknown]"}, none, {Family::runtime, Category::mpi}},
               {{.name = "[OpenMP runtime]"}, none, {Family::runtime, Category::omp}},
               {{.name = "[NumPy]"}, none, {Family::runtime, Category::math}},
               {{.name = "[Python interpreter]"}, none, {Family::runtime, Category::python}}};
  mpi_calls.number(functions[mpi_progress_function].name);
  mpi_calls.number(functions[mpi_unnamed_function].name);
}

std::uint32_t CodeTable::add_module(const profile::Module& module) {
  const auto [entry, is_new] = module_numbers_.try_emplace(module.key(), modules.size());
  if (is_new) {
    modules.push_back({.file = module,
                       .name = std::string(base_name(module.path)),
                       .code_class = classify_module(module, rules_)});
    CodeClass& code_class = modules.back().code_class;
    code_class.python_part = python_part_of_module(module, code_class.family);
  }
  return entry->second;
}

std::uint32_t CodeTable::add_function(std::uint32_t module, profile::Function function) {
  const auto [entry, is_new] = function_numbers_.try_emplace({module, function.start}, functions.size());
  if (!is_new) return entry->second;
  CodeClass code_class =
      classify_function(modules[module].code_class, modules[module].linked_libraries, function);
  code_class.python_part = python_part_of_function(code_class.python_part, function.name);
  Function& added = functions.emplace_back(Function{std::move(function), module, code_class});
  added.is_mpi_layer = is_mpi_layer(modules[module].file, added.name);
  if (const std::string call = code_class.family == Family::mpi ? mpi_call_name(added.name) : "";
      !call.empty()) {
    added.name = call;
    added.mpi_call = mpi_calls.number(call);
  }
  return entry->second;
}

bool CodeTable::add(const profile::ModuleNames& names) {
  const std::size_t modules_before = modules.size();
  const std::uint32_t module = add_module(names.module);
  if (names.linked_libraries) modules[module].linked_libraries = *names.linked_libraries;
  auto& known = modules[module].sites;
  if (known.empty() || names.state != profile::BinaryState::read) modules[module].state = names.state;
  if (std::ranges::all_of(names.sites,
                          [&](const profile::Site& site) { return known.contains(site.address); })) {
    return modules.size() > modules_before;
  }

  using Numbers = std::vector<std::uint32_t>;
  const auto renumber = [](std::uint32_t& index, const Numbers& numbers) {
    if (index != none) index = numbers[index];
  };
  Numbers file_at, producer_at, function_at, loop_at, call_at;
  for (const std::string& file : names.files) file_at.push_back(files.number(file));
  for (const std::string& producer : names.producers) producer_at.push_back(producers.number(producer));
  for (profile::Function function : names.functions) {
    renumber(function.file, file_at);
    renumber(function.producer, producer_at);
    function_at.push_back(add_function(module, std::move(function)));
  }
  for (profile::Loop loop : names.loops) {
    renumber(loop.function, function_at);
    renumber(loop.parent, loop_at);
    renumber(loop.file, file_at);
    const auto [entry, is_new] = loop_numbers_.try_emplace({loop.function, loop.number}, loops.size());
    if (is_new) loops.push_back(loop);
    loop_at.push_back(entry->second);
  }
  // Each host of a large job brings a few new sites, and thousands of calls that the others brought too.
  std::vector<bool> is_needed(names.inlined_calls.size());
  for (const profile::Site& site : names.sites) {
    if (known.contains(site.address)) continue;
    for (auto call = site.inlined; call != none && !is_needed[call];
         call = names.inlined_calls[call].parent) {
      is_needed[call] = true;
    }
  }
  for (const profile::InlinedCall& call : names.inlined_calls) {
    const bool keep = is_needed[call_at.size()];
    call_at.push_back(keep ? inlined_calls.size() : none);
    if (!keep) continue;
    profile::InlinedCall& added = inlined_calls.emplace_back(call);
    renumber(added.parent, call_at);
    renumber(added.call_file, file_at);
  }
  for (profile::Site site : names.sites) {
    if (site.function == none || !known.try_emplace(site.address, sites.size()).second) continue;
    renumber(site.function, function_at);
    renumber(site.loop, loop_at);
    renumber(site.inlined, call_at);
    renumber(site.file, file_at);
    if (site.loop != none && loops[site.loop].function != site.function) site.loop = none;
    sites.push_back(site);
  }
  return true;
}

void CodeTable::add_bare(const profile::Module& file, const std::vector<std::uint64_t>& addresses) {
  const std::uint32_t module = add_module(file);
  for (const std::uint64_t address : addresses) {
    if (!modules[module].sites.try_emplace(address, sites.size()).second) continue;
    const std::string name = fmt::format("{}+{:#x}", modules[module].name, address);
    sites.push_back({address, add_function(module, {address, name, profile::FunctionKind::unnamed})});
  }
}

std::uint32_t CodeTable::find_module(const profile::Module& module) const {
  const auto found = module_numbers_.find(module.key());
  return found == module_numbers_.end() ? none : found->second;
}

std::uint32_t CodeTable::find_site(std::uint32_t module, std::uint64_t address) const {
  if (module >= modules.size()) return none;
  const auto found = modules[module].sites.find(address);
  return found == modules[module].sites.end() ? none : found->second;
}

std::pair<std::uint32_t, std::uint32_t> CodeTable::own_line(const profile::Site& site) const {
  std::pair location{site.file, site.line};
  for (std::uint32_t call = site.inlined; call != none; call = inlined_calls[call].parent) {
    if (location.first != none && !is_system_header(files.strings()[location.first])) break;
    location = {inlined_calls[call].call_file, inlined_calls[call].call_line};
  }
  return location;
}

}  // namespace ov::analysis
