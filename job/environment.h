// The process's environment, reached without getenv and setenv. bash defines those two itself, and after a
// call to its setenv from a preloaded constructor, its getenv sees no other variable.
#pragma once

namespace ov::job {

// Empty where the variable is not set.
const char* variable(const char* name);

// Not for use beside other threads. Does nothing if memory has run out.
void set_variable(const char* name, const char* value);

}  // namespace ov::job
