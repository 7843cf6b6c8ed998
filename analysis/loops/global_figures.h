#pragma once

#include "analysis/model.h"

namespace ov::analysis {

GlobalFigures global_figures(const Model& model, const std::vector<HotLoop>& loops);

}  // namespace ov::analysis
