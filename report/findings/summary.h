// What the summary says, in every format.
#pragma once

#include "report/findings/link.h"

namespace ov::report {

// What bounds the run, in a sentence or two.
std::string verdict_text(const analysis::Model& model);

struct WordedFinding {
  const analysis::Finding* finding = nullptr;
  std::string title;
  std::string evidence;
  std::string advice;
  Link link;
  std::uint32_t function = analysis::none;
};

// In the order of Verdict::findings.
std::vector<WordedFinding> word_findings(const analysis::Model& model);

Table verdict_table(const analysis::Model& model);
TableOf<WordedFinding> findings_table(const analysis::Model& model);

}  // namespace ov::report
