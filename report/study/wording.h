// The words of a study: its verdict, what limits its scaling, its warnings and its gate. Texts are not
// wrapped.
#pragma once

#include "analysis/compare/study.h"

namespace ov::report {

// A sentence or two.
std::string study_verdict(const analysis::Study& study);

struct LimitWords {
  std::string_view kind;  // For scripts.
  std::string name;       // Of the function or the MPI call, or a few words.
  std::string evidence;   // Whole sentences.
};

LimitWords word_limit(const analysis::Study& study, const analysis::Limit& limit);

// One line each: the absent runs, then each run's warnings after its name.
std::vector<std::string> study_warnings(const analysis::Study& study);

// Why the gate came to its outcome, and the same after that outcome.
std::string gate_reason(const analysis::Gate& gate);
std::string gate_text(const analysis::Gate& gate);

}  // namespace ov::report
