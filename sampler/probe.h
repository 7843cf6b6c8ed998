#pragma once

#include "sampler/cfi.h"
#include "sampler/rule.h"

namespace ov::sampler {

struct Probed {
  Rule rule;
  bool one_instruction;  // The rule holds only at the address that was looked up, not for the whole row.
};

// Reads a rule off a row, by applying the row to registers and memory that hold marker values.
Probed probe(CfiRow& row);

}  // namespace ov::sampler
