// What kind of code a library or a function is, from its name. docs/metrics.md has the rules that use this.
#pragma once

#include <string>
#include <string_view>

#include "analysis/model/basics.h"
#include "analysis/options.h"
#include "profile/names.h"

namespace ov::analysis {

enum class Family : std::uint8_t {
  application,
  python,
  openmp,
  // The time of all that these three call is theirs.
  io,
  mpi,
  library,  // Math, or a user's category.
  // These work for their callers, and are never a call site.
  libc,
  runtime,
  profiler,
};

// How a function of libc leaves the CPU by itself.
enum class Pause : std::uint8_t { none, sleeps, yields, awaits_child };

// Code that is shown differently under a Python line. See analysis/python/attribution.h.
enum class PythonPart : std::uint8_t { none, interpreter, numpy, mpi4py };

struct CodeClass {
  Family family = Family::application;
  Category category = Category::exe;
  bool by_name = false;  // Told by the function's name in an application's module: it was linked statically.
  PythonPart python_part = PythonPart::none;
  Pause pause = Pause::none;
};

// Time in MPI or in the OpenMP runtime is no work of the application.
inline bool is_waiting_category(Category category) {
  return category == Category::mpi || category == Category::omp;
}

// The built-in names, then those that the rules add.
std::vector<std::string> all_category_names(const std::vector<CategoryRule>& rules);

CodeClass classify_module(const profile::Module& module, const std::vector<CategoryRule>& rules);

// `linked_libraries` is as in ModuleNames.
CodeClass classify_function(CodeClass module, std::uint32_t linked_libraries,
                            const profile::Function& function);

// Whether the function belongs to a library that communicates for its caller, or to another tool's wrappers.
// An MPI call's site is outside those.
bool is_mpi_layer(const profile::Module& module, std::string_view function);

// "MPI_Send" for that call's name in any binding of any MPI library. Empty for other functions.
std::string mpi_call_name(std::string_view name);

}  // namespace ov::analysis
