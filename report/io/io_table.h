#pragma once

#include "report/view.h"

namespace ov::report {

// A file's path as people read it: from the job's working folder, and with the start of a long one left out.
std::string short_file_path(const analysis::Model& model, std::string_view path);

// "the file out.dat", or a label such as "[socket]".
std::string file_text(const analysis::Model& model, std::string_view path, io::FileKind kind);

// Files, their sites, and the sites' callers. At most `most_sites` of a file are shown.
Table io_table(const analysis::Model& model, std::size_t most_sites = SIZE_MAX, bool with_links = false);

std::vector<Table> io_view(const analysis::Model& model, const ViewOptions& options);

}  // namespace ov::report
