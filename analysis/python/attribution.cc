#include "analysis/python/attribution.h"

#include "base/text.h"

namespace ov::analysis {
namespace {

bool has_part(std::string_view text, std::string_view part) {
  return text.find(part) != text.npos;
}

// On Linux the interpreter's other locks are semaphores.
bool is_gil_wait(const CodeTable::Function& function) {
  return function.code_class.family == Family::libc &&
         (has_part(function.name, "pthread_cond_timedwait") || has_part(function.name, "pthread_cond_wait") ||
          has_part(function.name, "pthread_mutex_lock"));
}

void run_python(PathAttribution& attribution, Shown shown) {
  attribution.claim = Category::exe;
  attribution.mpi_call = attribution.static_module = none;
  attribution.starting = attribution.in_runtime = false;
  attribution.category = Category::python;
  attribution.kernel_category = Category::system;
  attribution.shown = shown;
}

void stand_for(PathAttribution& attribution, std::uint32_t function, std::uint32_t site) {
  attribution.function = function;
  attribution.site = site;
}

void enter_python_line(PathAttribution& attribution, const CodeTable& code, const PathAttribution& caller) {
  run_python(attribution, Shown::frame);
  const std::uint32_t file = code.sites[attribution.site].file;
  const std::string_view path = file == none ? std::string_view() : code.files.strings()[file];
  if (!caller.under_python || (file != none && !is_python_library(path))) {
    attribution.users_site = attribution.own_site = attribution.site;
  }
  attribution.python_site = attribution.site;
  attribution.under_python = attribution.in_interpreter = true;
  if (path.starts_with("<frozen importlib")) {
    stand_for(attribution, CodeTable::import_function, none);
    if (caller.function == CodeTable::import_function) attribution.shown = Shown::hidden;
  }
}

bool is_in_loop(const CodeTable& code, const PathAttribution& attribution) {
  return attribution.site != none && code.sites[attribution.site].loop != none;
}

// For a frame of NumPy or the interpreter, with only such frames between it and a Python line. A loop's
// direct callees compute too, but NumPy also has loops over a call's arguments, with much under them.
void enter_under_line(PathAttribution& attribution, const CodeTable& code, const PathAttribution& caller) {
  const CodeClass& code_class = code.functions[attribution.function].code_class;
  if (code_class.python_part == PythonPart::numpy &&
      (is_in_loop(code, attribution) || is_in_loop(code, caller))) {
    run_python(attribution, Shown::leaf);
    attribution.claim = attribution.category = attribution.kernel_category = code_class.category;
  } else {
    run_python(attribution, Shown::hidden);
    stand_for(attribution, code.sites[caller.python_site].function, caller.python_site);
  }
}

}  // namespace

PythonPart python_part_of_module(const profile::Module& module, Family family) {
  const std::string_view file = base_name(module.path);
  // The standard library's C modules are built into some interpreters, and separate files in others.
  if (family == Family::python || has_part(module.path, "/lib-dynload/") || file.starts_with("libffi")) {
    return PythonPart::interpreter;
  }
  if (file.starts_with("_multiarray_umath") && family == Family::library) return PythonPart::numpy;
  return has_part(module.path, "/mpi4py/MPI.") ? PythonPart::mpi4py : PythonPart::none;
}

PythonPart python_part_of_function(PythonPart module, std::string_view name) {
  // NumPy checks libm's floating-point flags around every operation, however small.
  if (name == "fetestexcept" || name == "feclearexcept") return PythonPart::numpy;
  // An interpreter may be linked into the program.
  const bool is_reserved = (name.starts_with("Py") || name.starts_with("_Py")) && !has_part(name, "(");
  return module == PythonPart::none && (is_reserved || name == "take_gil" || name == "drop_gil")
             ? PythonPart::interpreter
             : module;
}

bool enter_python(PathAttribution& attribution, const CodeTable& code, const PathAttribution& caller) {
  const CodeTable::Function& function = code.functions[attribution.function];
  if (function.kind == profile::FunctionKind::python) {
    enter_python_line(attribution, code, caller);
    return true;
  }
  attribution.in_interpreter = function.code_class.family == Family::python;
  if (caller.function == CodeTable::gil_function || (caller.in_interpreter && is_gil_wait(function))) {
    run_python(attribution, caller.function == CodeTable::gil_function ? Shown::hidden : Shown::frame);
    stand_for(attribution, CodeTable::gil_function, none);
    attribution.category = attribution.kernel_category = Category::pthread;
    return true;
  }

  const PythonPart part = function.code_class.python_part;
  if (!caller.under_python || part == PythonPart::none) return false;
  const bool is_under_line =
      caller.shown == Shown::leaf || code.functions[caller.function].kind == profile::FunctionKind::python;
  if (part == PythonPart::numpy && !is_under_line && is_in_loop(code, attribution)) return false;

  attribution.in_interpreter = part == PythonPart::interpreter;
  const bool in_mpi4py = caller.function == CodeTable::mpi4py_function;
  if (part == PythonPart::mpi4py && !in_mpi4py) {
    run_python(attribution, Shown::frame);
    stand_for(attribution, CodeTable::mpi4py_function, none);
  } else if (in_mpi4py || caller.function == CodeTable::import_function) {
    run_python(attribution, Shown::hidden);
    stand_for(attribution, caller.function, none);
  } else if (is_under_line) {
    enter_under_line(attribution, code, caller);
  } else if (part == PythonPart::numpy) {
    return false;
  } else {
    // Native code has called the interpreter, as to allocate an object.
    run_python(attribution, caller.in_interpreter ? Shown::hidden : Shown::marker);
  }
  return true;
}

bool is_unnamed_numpy(const PathAttribution& attribution, const CodeTable& code) {
  const CodeTable::Function& function = code.functions[attribution.function];
  return attribution.under_python && function.kind == profile::FunctionKind::unnamed &&
         has_part(code.modules[function.module].file.path, "-packages/numpy/");
}

bool keeps_python_site(const PathAttribution& attribution, const CodeTable& code) {
  return attribution.under_python && code.sites[attribution.site].line == 0;
}

bool is_python_library(std::string_view file) {
  if (has_part(file, "-packages/"))
    return has_part(file, "-packages/numpy/") || has_part(file, "-packages/mpi4py/");
  return file.starts_with("<frozen ") || file.starts_with("<__array_function__") ||
         has_part(file, "/lib/python3.") || has_part(file, "/lib64/python3.");
}

// The sampler has put the Python frame in place of the evaluation loop, so such a path ends in that frame.
void add_bytecode_times(const ProfileAggregate& aggregate, const std::vector<std::uint32_t>& function_at,
                        std::vector<Function>& functions) {
  for (std::size_t path = 0; path < aggregate.attributions.size(); ++path) {
    const PathAttribution& attribution = aggregate.attributions[path];
    const std::uint32_t function = function_at[attribution.function];
    if (function != none && functions[function].kind == profile::FunctionKind::python &&
        attribution.shown == Shown::frame) {
      functions[function].in_bytecode += aggregate.sums.amount(path, Metric::user);
    }
  }
}

}  // namespace ov::analysis
