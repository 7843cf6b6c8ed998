// The names of all the job's binaries in one numbering, so that any process's addresses can be compared.
#pragma once

#include <tsl/robin_map.h>

#include <map>
#include <unordered_map>

#include "analysis/attribute/families.h"
#include "profile/names.h"

namespace ov::analysis {

// Numbers strings in order of their first use.
class StringPool {
 public:
  std::uint32_t number(const std::string& text);
  const std::vector<std::string>& strings() const { return strings_; }

 private:
  std::vector<std::string> strings_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
};

// Every index in its records refers to this table. The numbering depends only on the order of add().
class CodeTable {
 public:
  // Functions that stand for time with no address.
  enum : std::uint32_t {
    unknown_function,
    kernel_function,
    blocked_function,
    generated_function,
    gil_function,
    mpi4py_function,
    import_function,
    process_start_function,
    process_exit_function,
    not_sampled_function,
    // What is inside a runtime folds into these, where the user's code made no named call.
    mpi_progress_function,
    mpi_unnamed_function,
    openmp_function,
    numpy_function,
    python_function
  };
  // MPI calls that have no name.
  enum : std::uint32_t { mpi_progress, mpi_unnamed };

  struct Module {
    profile::Module file;
    std::string name;
    profile::BinaryState state = profile::BinaryState::read;
    CodeClass code_class;
    std::uint32_t linked_libraries = UINT32_MAX;  // Where that is unknown, functions' names decide alone.
    tsl::robin_map<std::uint64_t, std::uint32_t> sites;  // By address.
  };

  struct Function : profile::Function {
    std::uint32_t module = none;
    CodeClass code_class;
    std::uint32_t mpi_call = none;
    bool is_mpi_layer = false;
  };

  explicit CodeTable(std::vector<CategoryRule> rules);

  // False if the table had all of it.
  bool add(const profile::ModuleNames& names);
  // Names each address that has no site after itself, for a binary that could not be read.
  void add_bare(const profile::Module& module, const std::vector<std::uint64_t>& addresses);

  // These give `none` for what the table lacks.
  std::uint32_t find_module(const profile::Module& module) const;
  std::uint32_t find_site(std::uint32_t module, std::uint64_t address) const;

  // The site's line, or that of the inlined call that took it into a system header.
  std::pair<std::uint32_t, std::uint32_t> own_line(const profile::Site& site) const;

  std::vector<Module> modules;
  std::vector<Function> functions;
  std::vector<profile::Loop> loops;
  std::vector<profile::InlinedCall> inlined_calls;
  std::vector<profile::Site> sites;
  StringPool files;
  StringPool producers;
  StringPool mpi_calls;

 private:
  std::uint32_t add_module(const profile::Module& module);
  std::uint32_t add_function(std::uint32_t module, profile::Function function);

  std::vector<CategoryRule> rules_;
  std::unordered_map<std::string, std::uint32_t> module_numbers_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint32_t> function_numbers_;  // By module and start.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> loop_numbers_;  // By function and number.
};

}  // namespace ov::analysis
