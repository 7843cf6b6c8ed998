#pragma once

#include "analysis/compare/study.h"
#include "report/html/parts.h"

namespace ov::report::html {

// Each fills the open object.
void write_study(JsonWriter& json, const analysis::Study& study);
void write_pair(JsonWriter& json, const analysis::Study& study, std::size_t other);

}  // namespace ov::report::html
