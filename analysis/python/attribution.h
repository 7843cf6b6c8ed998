// What the native frames under a Python line mean. docs/python.md has these rules as a table.
//
// The interpreter's frames are hidden, and their time is the Python line's own. So are NumPy's, outside its
// loops: NumPy computes in loops, and the rest of it is the cost of each call, which a Python loop over
// scalars pays for every element. mpi4py's frames become one frame, and so do the import system's and each
// wait for the GIL.
#pragma once

#include "analysis/aggregate/profile_aggregate.h"
#include "analysis/model/code.h"

namespace ov::analysis {

PythonPart python_part_of_module(const profile::Module& module, Family family);
PythonPart python_part_of_function(PythonPart module, std::string_view name);

// Fills in `attribution`, whose function and site are set, if one of these rules decides it.
bool enter_python(PathAttribution& attribution, const CodeTable& code, const PathAttribution& caller);

// Whether the path ends in a function of a stripped NumPy. Those fold into one.
bool is_unnamed_numpy(const PathAttribution& attribution, const CodeTable& code);

// Whether a native frame leaves its Python caller as the site of the calls under it, having no line itself.
bool keeps_python_site(const PathAttribution& attribution, const CodeTable& code);

// Whether a source file is a part of the standard library, NumPy or mpi4py. As with system headers, a call
// from there belongs to the line that led there.
bool is_python_library(std::string_view file);

// Fills in Function::in_bytecode. `function_at` leads from the code table's functions to `functions`.
void add_bytecode_times(const ProfileAggregate& aggregate, const std::vector<std::uint32_t>& function_at,
                        std::vector<Function>& functions);

}  // namespace ov::analysis
