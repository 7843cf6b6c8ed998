// The views whose text is more than their tables, one after another.
#pragma once

#include <span>

#include "report/output.h"
#include "report/text.h"
#include "report/views/tables.h"

namespace ov::report {

struct TextOptions {
  std::size_t width = unlimited_width;
  SourceOptions source;
};

// Each takes its view's tables, already sorted and filtered.
void write_summary_text(Output& output, const analysis::Model& model, std::span<const Table> tables,
                        const TextOptions& options);
void write_findings_text(Output& output, const analysis::Model& model, std::span<const Table> tables,
                         const TextOptions& options);
void write_source_text(Output& output, const analysis::Model& model, std::span<const Table> tables,
                       const TextOptions& options);
void write_timings_text(Output& output, const analysis::Model& model, std::span<const Table> tables,
                        const TextOptions& options);

// The line that opens every view: what ran, on what, and for how long.
std::string headline(const analysis::Model& model);

}  // namespace ov::report
