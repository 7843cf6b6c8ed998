#include "report/io/io_table.h"

#include <fmt/format.h>

#include "report/html/document.h"
#include "report/strings.h"
#include "report/views/location_columns.h"

namespace ov::report {
namespace {

using analysis::IoFigures;
using analysis::Model;
using io::Operation;

struct IoRow {
  const IoFigures* figures = nullptr;
  const analysis::IoFile* file = nullptr;  // One of these two.
  const analysis::IoSite* site = nullptr;
};

auto of_io_file(auto get) {
  return
      [get](const IoRow& row) { return row.file != nullptr ? Value(std::invoke(get, *row.file)) : Absent{}; };
}
auto of_io_site(auto get) {
  return [get](const IoRow& row) { return row.site != nullptr ? Value(get(*row.site)) : Absent{}; };
}

Value io_seconds(const analysis::IoAmount& amount) {
  return static_cast<double>(amount.nanos) / 1e9;
}

Value mean_io_bytes(const analysis::IoAmount& amount) {
  return amount.calls > 0 ? Value((amount.bytes + amount.calls / 2) / amount.calls) : Absent{};
}

void add_io_name_columns(TableOf<IoRow>& table, const Model& model) {
  table.add_column({"label", "File, and Its Call Sites", Unit::name,
                    "A file, or under it a function that uses it.", Show::label},
                   [&model](const IoRow& row) {
                     if (row.file != nullptr) return Value(short_file_path(model, row.file->path));
                     const std::uint32_t function = row.site->location.function;
                     return function != analysis::none ? function_name(model, function) : "[no call path]";
                   });
  table.add_column(
      {"path", "Path", Unit::name, "Its whole path, with * for a number that varies.", Show::on_request},
      of_io_file(&analysis::IoFile::path));
  table.add_column(
      {"name", "Function", Unit::name, "The application's function that uses it.", Show::on_request},
      of_io_site(
          [&model](const analysis::IoSite& site) { return function_name(model, site.location.function); }));
  add_location_columns(table, model, [](const IoRow& row) {
    return row.site != nullptr && row.site->location.function != analysis::none ? &row.site->location
                                                                                : nullptr;
  });
}

void add_io_figure_columns(TableOf<IoRow>& table) {
  const auto add = [&](const char* key, const char* title, Unit unit, const char* help, Show show, auto get) {
    table.add_column({key, title, unit, help, show}, [get](const IoRow& row) { return get(*row.figures); });
  };
  const auto calls = [](Operation operation) {
    return [=](const IoFigures& of) { return of.of(operation).calls; };
  };
  const auto bytes = [](Operation operation) {
    return [=](const IoFigures& of) { return of.of(operation).bytes; };
  };
  const auto time = [](Operation operation) {
    return [=](const IoFigures& of) { return io_seconds(of.of(operation)); };
  };
  using enum Show;
  add("time_s", "Time", Unit::seconds, "Wall time in all of its calls, summed over threads.", always,
      [](const IoFigures& of) { return io_seconds(of.all()); });
  add("reads", "Reads", Unit::count, "System calls that read, not calls of a buffered library.", always,
      calls(Operation::read));
  add("bytes_read", "Read", Unit::bytes, "What those calls returned.", if_room, bytes(Operation::read));
  add("writes", "Writes", Unit::count, "System calls that wrote.", always, calls(Operation::write));
  add("bytes_written", "Written", Unit::bytes, "What those calls took.", if_room, bytes(Operation::write));
  add("opens", "Opens", Unit::count, "Calls that opened it.", if_room, calls(Operation::open));
  add("metadata_calls", "Other", Unit::count, "All calls but opens, reads and writes.", if_room,
      [](const IoFigures& of) {
        return of.all().calls - of.transfers().calls - of.of(Operation::open).calls;
      });
  add("mean_bytes", "Mean Size", Unit::bytes, "Of a read or write.", on_request,
      [](const IoFigures& of) { return mean_io_bytes(of.transfers()); });
  add("closes", "Closes", Unit::count, "Calls that closed it.", on_request, calls(Operation::close));
  add("stats", "Stats", Unit::count, "Calls of stat, access and their relatives.", on_request,
      calls(Operation::stat));
  add("seeks", "Seeks", Unit::count, "Calls of lseek.", on_request, calls(Operation::seek));
  add("syncs", "Syncs", Unit::count, "Calls of fsync and fdatasync.", on_request, calls(Operation::sync));
  add("locks", "Locks", Unit::count, "Calls that took or gave up a lock on it.", on_request,
      calls(Operation::lock));
  add("changes", "Changes", Unit::count, "Calls that removed, renamed or resized it, or made a folder.",
      on_request, calls(Operation::change));
  add("read_s", "Reading", Unit::seconds, "The part of Time in reads.", on_request, time(Operation::read));
  add("write_s", "Writing", Unit::seconds, "The part of Time in writes.", on_request, time(Operation::write));
  add("metadata_s", "Metadata", Unit::seconds, "The rest of Time, with opens and syncs.", on_request,
      [](const IoFigures& of) { return io_seconds({.nanos = of.all().nanos - of.transfers().nanos}); });
  add("blocked_s", "Blocked", Unit::seconds, "The part of Time in which the thread slept.", on_request,
      [](const IoFigures& of) {
        return seconds(std::min(static_cast<double>(of.blocked), static_cast<double>(of.all().nanos) / 1000));
      });
  add("small_calls", "Small", Unit::count, "Reads and writes of at most 1 KiB.", on_request,
      [](const IoFigures& of) { return of.small.calls; });
  add("small_s", "In Small", Unit::seconds, "Their time.", on_request,
      [](const IoFigures& of) { return io_seconds(of.small); });
  add("small_mean_bytes", "Small Size", Unit::bytes, "Their mean size.", on_request,
      [](const IoFigures& of) { return mean_io_bytes(of.small); });
  add("sizes", "Sizes", Unit::text,
      "Pairs of a power of two, and the reads and writes that need that many bytes.", on_request,
      [](const IoFigures& of) {
        Objects sizes;
        for (const auto& [most, count] : of.sizes) sizes.push_back({{"max_bytes", most}, {"calls", count}});
        return sizes;
      });
}

void add_io_sharing_columns(TableOf<IoRow>& table, const Model& model) {
  using analysis::IoFile;
  const auto shown_if = [](bool is_of_use) { return is_of_use ? Show::if_room : Show::on_request; };
  const bool folds = std::ranges::any_of(model.io.files, [](const IoFile& file) { return file.files > 1U; });
  table.add_column(
      {"ranks", "Ranks", Unit::count, "The ranks that use any of its files.", shown_if(model.run.ranks > 0)},
      of_io_file(&IoFile::ranks));
  table.add_column({"file_count", "Files", Unit::count,
                    "The files in this row. From 1,000, it is an estimate.", shown_if(folds)},
                   of_io_file(&IoFile::files));
  table.add_column({"ranks_per_file", "Sharing", Unit::count, "The most ranks that use the same one.",
                    shown_if(model.run.ranks > 0 && folds)},
                   of_io_file(&IoFile::ranks_per_file));
  table.add_column({"kind", "Kind", Unit::text,
                    "A file, device, pipe, socket or terminal; one of the kernel's; or calls that failed."},
                   of_io_file([](const IoFile& file) {
                     return io::file_kind_names[static_cast<std::size_t>(file.kind)];
                   }));
  table.add_column({"call", "Calls", Unit::name, "The library function that the line calls."},
                   of_io_site([](const analysis::IoSite& site) {
                     return site.call.empty() ? Absent{} : Value(site.call);
                   }));
}

void add_io_site_rows(TableOf<IoRow>& table, std::span<const analysis::IoSite> sites, std::uint32_t depth) {
  for (const analysis::IoSite& site : sites) {
    table.add_row({.figures = &site, .site = &site}, depth);
    add_io_site_rows(table, site.callers, depth + 1);
  }
}

}  // namespace

std::string short_file_path(const Model& model, std::string_view path) {
  constexpr std::size_t longest = 32;
  const std::string folder = model.io.folder + '/';
  if (folder.size() > 2 && path.starts_with(folder)) path.remove_prefix(folder.size());
  if (path.size() <= longest || !path.starts_with('/')) return std::string(path);
  return "..." + std::string(path.substr(std::min(path.find('/', path.size() - longest), path.rfind('/'))));
}

std::string file_text(const Model& model, std::string_view path, io::FileKind kind) {
  if (io::is_label(path)) return std::string(path);
  return fmt::format("the {} {}", io::file_kind_names[static_cast<std::size_t>(kind)],
                     short_file_path(model, path));
}

Table io_table(const Model& model, std::size_t most_sites, bool with_links) {
  TableOf<IoRow> table("files", "Files", {"sites", "callers"});
  bool lacks_sites = false;
  for (const analysis::IoFile& file : model.io.files) {
    table.add_row({.figures = &file, .file = &file});
    add_io_site_rows(table, std::span(file.sites).first(std::min(file.sites.size(), most_sites)), 1);
    lacks_sites |= file.sites.size() > most_sites;
  }
  add_io_name_columns(table, model);
  add_io_figure_columns(table);
  add_io_sharing_columns(table, model);
  if (with_links) {
    table.add_column(html::link_column("function"), [](const IoRow& row) {
      return html::index_value(row.site != nullptr ? row.site->location.function : analysis::none);
    });
    table.add_column(html::link_column("line"), [](const IoRow& row) {
      return html::index_value(row.site != nullptr && row.site->location.line > 0 ? row.site->location.line
                                                                                  : analysis::none);
    });
  }
  if (lacks_sites)
    table.notes.push_back(fmt::format(
        "Only the {} longest sites of a file are shown: --view io --filter NAME shows all.", most_sites));
  if (!model.io.is_counted) {
    table.notes.emplace_back(model.level == analysis::Level::thread
                                 ? "Unknown, since calls on files are counted for whole processes."
                                 : "Unknown, since calls on files were not counted.");
  } else if (model.io.uncounted_processes > 0) {
    table.notes.push_back(fmt::format("The calls of {} of the processes were not counted.",
                                      with_commas(model.io.uncounted_processes)));
  } else if (model.io.files.empty()) {
    table.notes.emplace_back("No call on a file was seen.");
  }
  return table;
}

std::vector<Table> io_view(const Model& model, const ViewOptions& options) {
  constexpr std::size_t most_text_files = 20, most_text_sites = 5;
  const bool for_text = options.tables.for_text;
  const Arrangement& asked = options.arrangement;
  Table files =
      io_table(model, for_text && asked.filters.empty() && asked.modules.empty() && asked.sort.empty()
                          ? most_text_sites
                          : SIZE_MAX);
  if (for_text && !asked.depth &&
      std::ranges::any_of(files.rows, [](const Row& row) { return row.depth > 1; })) {
    limit_depth(files, 2);
    files.notes.emplace_back("--depth 3 or more unfolds each site into its callers.");
  }
  arrange(files, asked, for_text ? most_text_files : 0, for_text);
  return {std::move(files)};
}

}  // namespace ov::report
