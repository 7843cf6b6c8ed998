// The parts that one run has in the page. Each function fills the open object.
//
// The file's size is bounded whatever the job's: each part has a budget, and adds a sentence to `omissions`
// when it leaves something out.
#pragma once

#include "analysis/model.h"
#include "report/html/document.h"
#include "report/source_files.h"

namespace ov::report::html {

using Omissions = std::vector<std::string>;

// A function's index, or -1 if the page has no row for it.
Value function_with_row(const analysis::Model& model, std::uint32_t function);

// The function that a link to a region opens, or `none`.
std::uint32_t function_of_region(const analysis::Model& model, const analysis::Region& region);

// With the columns that lead to each one's evidence.
Table linked_findings(const analysis::Model& model);

void write_overview(JsonWriter& json, const analysis::Model& model, const Omissions& omissions);
void write_parallel(JsonWriter& json, const analysis::Model& model, Omissions& omissions);
// Some members of that part.
void write_messages(JsonWriter& json, const analysis::Model& model);
void write_io(JsonWriter& json, const analysis::Model& model, Omissions& omissions);
void write_workers(JsonWriter& json, const analysis::Model& model, Omissions& omissions);
void write_instances(JsonWriter& json, const analysis::Model& model, Omissions& omissions);
void write_now(JsonWriter& json, const analysis::Model& model, Omissions& omissions);
void write_memory(JsonWriter& json, const analysis::Model& model, Omissions& omissions);
void write_timings(JsonWriter& json, const analysis::Model& model, Omissions& omissions);

void write_functions(JsonWriter& json, const analysis::Model& model, Omissions& omissions);
void write_routines(JsonWriter& json, const analysis::Model& model);
void write_source(JsonWriter& json, const analysis::Model& model, const SourceOptions& options,
                  Omissions& omissions);
void write_loops(JsonWriter& json, const analysis::Model& model, const SourceOptions& options,
                 Omissions& omissions);

void write_topology(JsonWriter& json, const analysis::Model& model, Omissions& omissions);
void write_hosts(JsonWriter& json, const analysis::Model& model, Omissions& omissions);

// These need Model::detail.
void write_grid(JsonWriter& json, const analysis::Model& model);
void write_spreads(JsonWriter& json, const analysis::Model& model);
void write_timeline(JsonWriter& json, const analysis::Model& model);

// Keeps a table's first rows, and says so.
void cut_to_budget(Table& table, std::size_t most_rows, std::string_view view, Omissions& omissions);

}  // namespace ov::report::html
