// Figures that follow from events. Each is unknown unless every process counted all the events behind it.
#pragma once

#include "analysis/model.h"

namespace ov::analysis {

// Whether events of this role were asked for, counted or not.
bool has_role(const Model& model, profile::EventRole role);

// Of the whole run. A metric that was not measured has 0.
Amounts metric_totals(const Model& model);

std::optional<double> count_of_role(const Model& model, const Amounts& counts, profile::EventRole role);

std::optional<double> instructions_per_cycle(const Model& model, const Amounts& counts);

// Of all threads together: for a function or a loop, over the longest that one thread spent in it.
std::optional<double> gigaflops(const Model& model, const CodeFigures& figures);
std::optional<double> gigaflops(const Model& model, const Thread& thread);
std::optional<double> gigaflops(const Model& model);

}  // namespace ov::analysis
