#include "analysis/findings/kinds.h"

namespace ov::analysis {

void Hang::find(const Model& model, Proposals& proposals) {
  if (model.now.stall)
    propose(proposals, Hang{}, {.time = static_cast<double>(model.now.stall->duration), .least_share = 0});
}

}  // namespace ov::analysis
