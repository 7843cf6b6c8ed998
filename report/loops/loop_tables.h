// The tables of the `loops` and `assembly` views.
#pragma once

#include "report/view.h"

namespace ov::report {

inline constexpr std::string_view why_no_code =
    "Code is stored for loops with 4 samples and 0.4% of a host's time, in functions of up to 2,000 blocks, "
    "unless the collector is killed.";

// A hot loop or, under it, one of its accesses.
struct LoopRow {
  const analysis::HotLoop* hot = nullptr;
  const analysis::ArrayAccess* access = nullptr;
};

// With every column. Text leaves out the accesses, which it shows in a table of their own.
TableOf<LoopRow> loops_table(const analysis::Model& model, bool with_accesses);
Table global_figures_table(const analysis::Model& model);
Table processor_table(const analysis::Model& model);
Table roofs_table(const analysis::Model& model);

struct AssemblyRow {
  const analysis::HotLoop* hot = nullptr;
  const analysis::AssemblyLine* line = nullptr;
};

TableOf<AssemblyRow> assembly_table(const analysis::Model& model, const SourceOptions& source);

// "L2", or "memory".
std::string cache_name(std::optional<std::uint32_t> level);
// "solve solver.c:12".
std::string loop_label(const analysis::Model& model, const analysis::HotLoop& hot);

std::vector<Table> loops_view(const analysis::Model& model, const ViewOptions& options);
std::vector<Table> assembly_view(const analysis::Model& model, const ViewOptions& options);
void write_assembly_text(Output& output, const analysis::Model& model, std::span<const Table> tables,
                         const TextOptions& options);

}  // namespace ov::report
