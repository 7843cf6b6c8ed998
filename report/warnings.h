// The words of the warnings. Each is one line that is complete in itself.
#pragma once

#include "analysis/model.h"

namespace ov::report {

std::string warning_text(const analysis::Model& model, const analysis::Warning& warning);

// All of Quality::warnings.
std::vector<std::string> warning_texts(const analysis::Model& model);

}  // namespace ov::report
