#include "analysis/attribute/folding.h"

#include "analysis/aggregate/profile_aggregate.h"
#include "analysis/python/attribution.h"

namespace ov::analysis {

std::uint32_t folding_target(const CodeTable& code, const PathAttribution& attribution,
                             const PathAttribution& caller, std::uint32_t caller_target) {
  const CodeTable::Function& function = code.functions[attribution.function];
  if (attribution.mpi_call != none) {
    if (attribution.mpi_call == caller.mpi_call) return caller_target;
    if (attribution.mpi_call == function.mpi_call) return attribution.function;
    return attribution.mpi_call == CodeTable::mpi_progress ? CodeTable::mpi_progress_function
                                                           : CodeTable::mpi_unnamed_function;
  }
  if (attribution.in_runtime) {
    if (attribution.starting) return CodeTable::openmp_function;
    if (caller.in_runtime) return caller_target;
    return function.kind == profile::FunctionKind::unnamed ? CodeTable::openmp_function
                                                           : attribution.function;
  }
  if (is_unnamed_numpy(attribution, code)) return CodeTable::numpy_function;
  const bool is_interpreter =
      function.code_class.family == Family::python && attribution.shown != Shown::frame;
  return is_interpreter ? std::uint32_t{CodeTable::python_function} : none;
}

void fold_runtimes(ProfileAggregate& aggregate) {
  const auto use_folded_sums = [&](std::uint32_t function) {
    aggregate.sums.objects[function] = aggregate.sums.objects[aggregate.folded_object(function)];
  };
  for (std::size_t path = 0; path < aggregate.accounts.size(); ++path) {
    ProfileAggregate::Accounts& accounts = aggregate.accounts[path];
    const std::uint32_t target = accounts.folds_into;
    if (target == none) continue;
    PathAttribution& attribution = aggregate.attributions[path];
    use_folded_sums(attribution.function);  // Such as memcpy, which the user's code may call too.
    use_folded_sums(target);
    attribution.function = accounts.object = target;
    attribution.site = none;
    if (attribution.shown != Shown::frame && attribution.shown != Shown::hidden) continue;
    if (target == CodeTable::python_function) continue;
    if (aggregate.code.functions[target].module == none) {
      attribution.shown = Shown::leaf;
    } else if (aggregate.accounts[aggregate.sums.paths[path].key.parent].folds_into == target) {
      attribution.shown = Shown::hidden;
    }
  }
}

}  // namespace ov::analysis
