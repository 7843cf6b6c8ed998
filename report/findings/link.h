// Where a finding's figures can be seen: a view of the terminal, and the same place in the HTML page.
#pragma once

#include "analysis/model.h"
#include "report/table.h"

namespace ov::report {

struct Link {
  std::string view;
  Words options;        // They narrow the view to the finding's rows, and choose its columns.
  std::string address;  // In the page, such as "#functions?fn=3". It names rows by their index in the model.
  std::uint32_t process = analysis::none;  // The page keeps this one's rows when it has no room for all.
};

// `columns` are those that the finding cites. They are shown however narrow the terminal is.
Link link_to_function(const analysis::Model& model, std::uint32_t function, const Words& columns = {});
// `call` may be `none`.
Link link_to_mpi_call(const analysis::Model& model, std::uint32_t call);
Link link_to_region(std::uint32_t region);
// `threads` are of one process, and are indexes into Workers::threads. The page marks the first.
Link link_to_workers(const analysis::Model& model, const std::vector<std::uint32_t>& threads,
                     const Words& columns);
// The same for one thread, with the lines at which it spends the time of that column.
Link link_to_entries(const analysis::Model& model, std::uint32_t thread, const std::string& column);

// The command that opens a view of the same experiment, with the same scope and clock. Each part is an option
// with its value, quoted for a shell.
Words report_command(const analysis::Model& model, const Words& options);
Words report_command(const analysis::Model& model, const Link& link);

}  // namespace ov::report
