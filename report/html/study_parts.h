#pragma once

#include "analysis/compare/study.h"
#include "report/html/parts.h"

namespace ov::report::html {

// Each fills the open object.
void write_study(JsonWriter& json, const analysis::Study& study);
void write_pair(JsonWriter& json, const analysis::Model& before, const analysis::Model& after);

}  // namespace ov::report::html
