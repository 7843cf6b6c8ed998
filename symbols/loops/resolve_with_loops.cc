#include "symbols/loops/resolve_with_loops.h"

#include "symbols/loops/hot_loops.h"

namespace ov::symbols {

NamesAndLoops resolve_with_loops(std::vector<Request> requests, const RegisterSamples& samples,
                                 std::vector<ModuleModels>& models) {
  std::vector<ModelRequest> wanted = request_models(samples, requests.size());
  for (std::size_t module = 0; module < requests.size(); ++module) requests[module].models = &wanted[module];
  NamesAndLoops result{resolve(std::move(requests))};
  for (ModelRequest& request : wanted) models.push_back(std::move(request.models));
  result.loops = measure_hot_loops(samples, models);
  for (std::size_t module = 0; module < result.loops.size(); ++module)
    result.loops[module].module = result.names[module].module;
  std::erase_if(result.loops, [](const profile::ModuleLoops& module) { return module.loops.empty(); });
  return result;
}

}  // namespace ov::symbols
