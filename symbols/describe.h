#pragma once

#include "profile/names.h"
#include "symbols/binary.h"

namespace ov::symbols {

struct ModelRequest;

// Fills in all of `names` but the module and its state. The addresses are in order, without repeats.
void describe(Binary& binary, const std::vector<Address>& addresses, profile::ModuleNames& names,
              ModelRequest* models = nullptr);

}  // namespace ov::symbols
