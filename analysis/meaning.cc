#include "analysis/meaning.h"

namespace ov::analysis {
namespace {

// IO outranks MPI, which outranks Math and the user's categories; of those the innermost wins.
Category stronger_claim(Category held, Category next) {
  if (held == Category::io || next == Category::io) return Category::io;
  return held == Category::mpi ? held : next;
}

// MPI and I/O libraries call libraries of their own, which no table could list. Only a return to where the
// application was, or to the executable, is a callback.
bool serves_library(const CodeTable& code, const Meaning& caller, const CodeTable::Function& function) {
  if (caller.claim != Category::mpi && caller.claim != Category::io) return false;
  if (function.module == caller.static_module) return true;
  if (code.modules[function.module].file.role == profile::ModuleRole::executable) return false;
  return caller.own_site == none ||
         code.functions[code.sites[caller.own_site].function].module != function.module;
}

// A team member's body may end in a jump to memcpy, write or sleep, which then stands right under the
// runtime.
bool precedes_body(const Meaning& caller, const CodeTable::Function& function) {
  const Kinship& kinship = function.kinship;
  if (kinship.family == Family::openmp) return true;
  if (kinship.family == Family::runtime) return caller.in_runtime && kinship.category == Category::system;
  return kinship.family == Family::libc && kinship.category != Category::string &&
         kinship.category != Category::io && !function.name.ends_with("sleep");
}

// The category of a helper's own time. One that the tables don't know serves the call that led to it.
Category helper_category(const CodeTable& code, const Meaning& caller, const CodeTable::Function& function) {
  const Category own = function.kinship.category;
  if (own != Category::system && own != Category::others) return own;
  const Family caller_family = code.functions[caller.function].kinship.family;
  const bool from_helper = caller_family == Family::libc || caller_family == Family::runtime;
  if (from_helper)
    return caller.starting || caller.kernel_category == Category::others ? own : caller.kernel_category;
  // In a stripped libc, the routines that are chosen for the processor at load time have no symbol.
  const bool is_chosen =
      function.kinship.family == Family::libc && function.kind == profile::FunctionKind::unnamed;
  return is_chosen ? Category::string : own;
}

void enter_library(Meaning& meaning, const CodeTable& code, const CodeTable::Function& function) {
  Category claim = function.kinship.category;
  if (function.kinship.family == Family::mpi) {
    if (meaning.mpi_call == none) {
      meaning.mpi_call = meaning.own_site == none ? CodeTable::mpi_progress : CodeTable::mpi_unnamed;
    }
    if (function.mpi_call != none && meaning.mpi_call <= CodeTable::mpi_unnamed)
      meaning.mpi_call = function.mpi_call;
    if (code.mpi_calls.strings()[meaning.mpi_call].starts_with("MPI_File_")) claim = Category::io;
  }
  if (function.kinship.by_name && function.kinship.family != Family::library)
    meaning.static_module = function.module;
  meaning.claim = stronger_claim(meaning.claim, claim);
}

void drop_claims(Meaning& meaning, bool in_runtime) {
  meaning.claim = Category::exe;
  meaning.mpi_call = meaning.static_module = none;
  meaning.in_runtime = in_runtime;
}

void enter_function(Meaning& meaning, const CodeTable& code, const Meaning& caller) {
  const CodeTable::Function& function = code.functions[meaning.function];
  const Family family = function.kinship.family;
  Category own = function.kinship.category;
  bool is_helper = false;
  if (family == Family::application || family == Family::python) {
    if (!serves_library(code, caller, function)) {
      drop_claims(meaning, false);
      meaning.own_site = meaning.site;
    }
  } else if (family == Family::openmp) {
    drop_claims(meaning, true);
  } else if (family == Family::libc || family == Family::runtime) {
    own = helper_category(code, caller, function);
    is_helper = true;
  } else {
    enter_library(meaning, code, function);
  }

  meaning.starting = caller.starting && precedes_body(caller, function);
  if (caller.starting && !meaning.starting) meaning.in_runtime = false;
  if (meaning.claim != Category::exe) {
    meaning.category = meaning.kernel_category = meaning.claim;
  } else if (meaning.in_runtime) {
    meaning.category = meaning.kernel_category = Category::omp;
  } else {
    meaning.category = own;
    meaning.kernel_category = is_helper && own != Category::others ? own : Category::system;
  }

  const CodeTable::Function& calling = code.functions[caller.function];
  const bool same_call = function.mpi_call != none && function.mpi_call == calling.mpi_call;
  if (meaning.starting && meaning.in_runtime) {
    meaning.shown = meaning.region == none ? Shown::idle : Shown::in_region;
  } else if (family == Family::python && function.name != "_start") {
    meaning.shown = calling.kinship.family == Family::python ? Shown::hidden : Shown::marker;
  } else if (same_call) {
    meaning.shown = Shown::hidden;
    meaning.function = caller.function;
    meaning.site = caller.site;
  } else {
    meaning.shown = Shown::frame;
  }
}

}  // namespace

Meaning extend(const CodeTable& code, std::span<const Meaning> paths, std::uint32_t parent, Step step,
               std::uint32_t site) {
  const Meaning& caller = paths[parent];
  Meaning meaning = caller;
  switch (step) {
    case Step::root:
    case Step::profiler:
      if (caller.shown != Shown::idle && caller.shown != Shown::in_region) meaning.shown = Shown::hidden;
      if (caller.shown == Shown::region) meaning.shown = Shown::in_region;
      break;
    case Step::kernel:
      meaning = {.function = CodeTable::kernel_function, .kernel_category = Category::system};
      break;
    case Step::blocked:
      meaning = {.function = CodeTable::blocked_function};
      break;
    case Step::truncated:
      drop_claims(meaning, false);
      meaning.category = meaning.kernel_category = Category::others;
      meaning.shown = Shown::marker;
      meaning.starting = meaning.complete = false;
      break;
    case Step::region:
      drop_claims(meaning, true);
      meaning.category = meaning.kernel_category = Category::omp;
      meaning.shown = Shown::region;
      meaning.starting = true;
      if (meaning.region == none) meaning.region = site;
      break;
    case Step::site:
    case Step::generated:
    case Step::unnamed:
      meaning.site = site;
      meaning.function = step == Step::site        ? code.sites[site].function
                         : step == Step::generated ? CodeTable::generated_function
                                                   : CodeTable::unknown_function;
      enter_function(meaning, code, caller);
  }
  if (!meaning.in_runtime) meaning.before_openmp = paths.size();
  return meaning;
}

}  // namespace ov::analysis
