#include "analysis/compare/builds.h"

#include <algorithm>

#include "analysis/compare/figures.h"

namespace ov::analysis {
namespace {

// Without scopes, template arguments and parameters: "relax" for "grid::relax<2>(double*) const". Compilers
// record no more than that for some inlined functions, such as static ones.
std::string_view unqualified_name(std::string_view name) {
  std::size_t start = 0, end = name.size();
  int depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '(' || name[i] == '<') {
      if (depth++ == 0) end = std::min(end, i);
    } else if (name[i] == ')' || name[i] == '>') {
      depth = std::max(depth - 1, 0);
    } else if (depth == 0 && name.substr(i).starts_with("::")) {
      start = i + 2, end = name.size();
    }
  }
  return name.substr(start, end - start);
}

// The names have the same unqualified name. A name with no parameters may be a short form of the other.
bool could_be_same(std::string_view first, std::string_view second) {
  if (first.size() > second.size()) std::swap(first, second);
  const bool is_short_form = first.find('(') == std::string_view::npos || first == "operator()";
  return first == second || (is_short_form && second.find(first) != std::string_view::npos);
}

// Whether another run of the same program could well have had no sample in it.
bool is_barely_seen(const Model& model, const Function& function) {
  constexpr double few_samples = 5;
  return static_cast<double>(function.figures.time) < few_samples * sample_weight(model, &function.figures);
}

bool differ(const std::vector<std::uint32_t>& counts) {
  return std::ranges::adjacent_find(counts, std::not_equal_to()) != counts.end();
}

}  // namespace

Builds::Builds(std::span<const Model* const> models) : runs_(models.size()) {
  for (const Model* model : models) {
    for (const Module& module : model->modules) users_[module.build_id].insert(model);
  }
  std::set<std::pair<std::string_view, std::string_view>> defined;
  for (std::size_t run = 0; run < runs_; ++run) {
    const Model& model = *models[run];
    for (const Function& function : model.functions) {
      if (!was_rebuilt(model, function)) continue;
      const Definition definition{without_openmp_suffix(function.name), source_name(model, function.file),
                                  function.line};
      if (definition.name != function.name) {
        BodyCounts& counts = bodies_.try_emplace(definition.name, runs_).first->second;
        ++counts.all[run];
        counts.well_seen[run] += is_barely_seen(model, function) ? 0 : 1;
      }
      if (defined.emplace(definition.name, definition.file).second)
        definitions_.emplace(unqualified_name(definition.name), definition);
    }
  }
}

bool Builds::was_rebuilt(const Model& model, const Function& function) const {
  if (function.module == none || runs_ == 1) return false;
  const std::string& build = model.modules[function.module].build_id;
  return build.empty() || users_.at(build).size() < runs_;
}

bool Builds::joins_parent(const Model& model, const Function& function) const {
  const std::string_view parent = without_openmp_suffix(function.name);
  if (parent == function.name || !was_rebuilt(model, function)) return false;
  const BodyCounts& counts = bodies_.at(parent);
  return differ(counts.all) && (differ(counts.well_seen) || is_barely_seen(model, function));
}

const Builds::Definition* Builds::definition_of(const Model& model, const InlinedFunction& inlined) const {
  if (!was_rebuilt(model, model.functions[inlined.holder])) return nullptr;
  const std::string_view file = source_name(model, inlined.file);
  std::vector<const Definition*> candidates;
  for (auto [entry, end] = definitions_.equal_range(unqualified_name(inlined.name)); entry != end; ++entry) {
    const Definition& definition = entry->second;
    if (!file.empty() && !definition.file.empty() && definition.file != file) continue;
    if (definition.name == inlined.name) return &definition;
    if (could_be_same(definition.name, inlined.name)) candidates.push_back(&definition);
  }
  return candidates.size() == 1 ? candidates.front() : nullptr;
}

std::string_view without_openmp_suffix(std::string_view name) {
  return name.substr(0, name.find(" [OpenMP "));
}

std::string_view source_name(const Model& model, std::uint32_t file) {
  return file == none ? std::string_view() : base_name(model.files[file]);
}

}  // namespace ov::analysis
