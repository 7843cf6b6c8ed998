#include "analysis/attribute/path_attribution.h"

#include "analysis/python/attribution.h"

namespace ov::analysis {
namespace {

// IO outranks MPI, which outranks Math and the user's categories; of those the innermost wins.
Category stronger_claim(Category held, Category next) {
  if (held == Category::io || next == Category::io) return Category::io;
  return held == Category::mpi ? held : next;
}

// Whether an unknown function works for the MPI or I/O library above it. Those call libraries of their own,
// which no table could list. It is the application's callback only if it is in the executable, or in the
// module that made the call.
bool serves_library(const CodeTable& code, const PathAttribution& caller,
                    const CodeTable::Function& function) {
  if (caller.claim != Category::mpi && caller.claim != Category::io) return false;
  if (function.module == caller.static_module) return true;
  if (code.modules[function.module].file.role == ModuleRole::executable) return false;
  return caller.own_site == none ||
         code.functions[code.sites[caller.own_site].function].module != function.module;
}

// Whether a function is still part of starting a thread or a team member. An OpenMP body that ends in a tail
// call to memcpy, write or sleep leaves no frame, so those calls stand right under the runtime and are work.
bool precedes_body(const PathAttribution& caller, const CodeTable::Function& function) {
  const CodeClass& code_class = function.code_class;
  if (code_class.family == Family::openmp) return true;
  if (code_class.family == Family::runtime)
    return caller.in_runtime && code_class.category == Category::system;
  return code_class.family == Family::libc && code_class.category != Category::string &&
         code_class.category != Category::io && code_class.pause != Pause::sleeps;
}

// The category of a function of libc or of a language's runtime. One that the tables don't list takes that of
// its caller in the same library, so malloc's inner functions are Memory.
Category helper_category(const CodeTable& code, const PathAttribution& caller,
                         const CodeTable::Function& function) {
  const Category own = function.code_class.category;
  if (own != Category::system && own != Category::others) return own;
  const Family caller_family = code.functions[caller.function].code_class.family;
  const bool from_helper = caller_family == Family::libc || caller_family == Family::runtime;
  if (from_helper && !caller.starting && caller.category == Category::string) return Category::string;
  if (from_helper)
    return caller.starting || caller.kernel_category == Category::others ? own : caller.kernel_category;
  // In a stripped libc, the routines that are chosen for the processor at load time have no symbol.
  const bool is_chosen =
      function.code_class.family == Family::libc && function.kind == profile::FunctionKind::unnamed;
  return is_chosen ? Category::string : own;
}

void enter_library(PathAttribution& attribution, const CodeTable& code, const CodeTable::Function& function) {
  Category claim = function.code_class.category;
  if (function.code_class.family == Family::mpi) {
    if (attribution.mpi_call == none) {
      attribution.mpi_call = attribution.own_site == none ? CodeTable::mpi_progress : CodeTable::mpi_unnamed;
    }
    if (function.mpi_call != none && attribution.mpi_call <= CodeTable::mpi_unnamed)
      attribution.mpi_call = function.mpi_call;
    if (code.mpi_calls.strings()[attribution.mpi_call].starts_with("MPI_File_")) claim = Category::io;
  }
  if (function.code_class.by_name && function.code_class.family != Family::library)
    attribution.static_module = function.module;
  attribution.claim = stronger_claim(attribution.claim, claim);
}

void drop_claims(PathAttribution& attribution, bool in_runtime) {
  attribution.claim = Category::exe;
  attribution.mpi_call = attribution.static_module = none;
  attribution.in_runtime = in_runtime;
}

void enter_function(PathAttribution& attribution, const CodeTable& code, const PathAttribution& caller) {
  const CodeTable::Function& function = code.functions[attribution.function];
  if (function.kind == profile::FunctionKind::named_region) {  // It only labels the code around it.
    attribution.shown = Shown::frame;
    attribution.is_named_region = true;
    if (caller.shown == Shown::frame && !caller.is_named_region) attribution.opener = caller.function;
    return;
  }
  attribution.resumes_opener = caller.opener == attribution.function;
  if (enter_python(attribution, code, caller)) return;
  const Family family = function.code_class.family;
  Category own = function.code_class.category;
  bool is_helper = false;
  if (family == Family::application || family == Family::python) {
    if (!serves_library(code, caller, function)) {
      drop_claims(attribution, false);
      if (!keeps_python_site(attribution, code)) {
        attribution.own_site = attribution.site;
        if (!function.is_mpi_layer || attribution.users_site == none)
          attribution.users_site = attribution.site;
      }
    }
  } else if (family == Family::openmp) {
    drop_claims(attribution, true);
  } else if (family == Family::libc || family == Family::runtime) {
    own = helper_category(code, caller, function);
    is_helper = true;
  } else {
    enter_library(attribution, code, function);
  }

  attribution.starting = caller.starting && precedes_body(caller, function);
  if (caller.starting && !attribution.starting) attribution.in_runtime = false;
  if (attribution.claim != Category::exe) {
    attribution.category = attribution.kernel_category = attribution.claim;
  } else if (attribution.in_runtime) {
    attribution.category = attribution.kernel_category = Category::omp;
  } else {
    attribution.category = own;
    // A string routine makes no system call: its kernel time is page faults, as in the application's own
    // code.
    const bool keeps_kernel_time = is_helper && own != Category::others && own != Category::string;
    attribution.kernel_category = keeps_kernel_time ? own : Category::system;
  }

  const CodeTable::Function& calling = code.functions[caller.function];
  const bool same_call = function.mpi_call != none && function.mpi_call == calling.mpi_call;
  if (attribution.starting && attribution.in_runtime) {
    attribution.shown = attribution.region == none ? Shown::idle : Shown::in_region;
  } else if (family == Family::python && function.name != "_start") {
    attribution.shown = calling.code_class.family == Family::python ? Shown::hidden : Shown::marker;
  } else if (same_call) {
    attribution.shown = Shown::hidden;
    attribution.function = caller.function;
    attribution.site = caller.site;
  } else {
    attribution.shown = Shown::frame;
  }
}

}  // namespace

PathAttribution extend(const CodeTable& code, std::span<const PathAttribution> paths, std::uint32_t parent,
                       Step step, std::uint32_t site) {
  const PathAttribution& caller = paths[parent];
  PathAttribution attribution = caller;
  attribution.opener = none;
  attribution.is_named_region = attribution.resumes_opener = false;
  switch (step) {
    case Step::root:
    case Step::hidden:
      if (caller.shown != Shown::idle && caller.shown != Shown::in_region) attribution.shown = Shown::hidden;
      if (caller.shown == Shown::region) attribution.shown = Shown::in_region;
      break;
    case Step::kernel:
      attribution = {.function = CodeTable::kernel_function, .kernel_category = Category::system};
      break;
    case Step::blocked:
      attribution = {.function = CodeTable::blocked_function};
      break;
    case Step::process_start:
    case Step::process_exit:
    case Step::not_sampled:
      attribution = {.function = step == Step::process_start  ? CodeTable::process_start_function
                                 : step == Step::process_exit ? CodeTable::process_exit_function
                                                              : CodeTable::not_sampled_function,
                     .shown = Shown::frame};
      attribution.category = code.functions[attribution.function].code_class.category;
      break;
    case Step::truncated:
      drop_claims(attribution, false);
      attribution.category = attribution.kernel_category = Category::others;
      attribution.shown = Shown::marker;
      attribution.starting = attribution.complete = false;
      break;
    case Step::region:
      drop_claims(attribution, true);
      attribution.category = attribution.kernel_category = Category::omp;
      attribution.shown = Shown::region;
      attribution.starting = true;
      if (attribution.region == none) attribution.region = site;
      break;
    case Step::site:
    case Step::generated:
    case Step::unnamed:
      attribution.site = site;
      attribution.function = step == Step::site        ? code.sites[site].function
                             : step == Step::generated ? CodeTable::generated_function
                                                       : CodeTable::unknown_function;
      enter_function(attribution, code, caller);
  }
  if (!attribution.in_runtime) attribution.before_openmp = paths.size();
  return attribution;
}

}  // namespace ov::analysis
