// The words of a study: its verdict, what limits its scaling, and its warnings. Texts are not wrapped.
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

}  // namespace ov::report
