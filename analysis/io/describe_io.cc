// The figures of each file, of its call sites, and of their callers.
#include "analysis/steps.h"

namespace ov::analysis {
namespace {

constexpr std::size_t most_io_caller_levels = 32;

IoFigures figures_of_row(const profile::IoCalls& row, const profile::FilePattern& file) {
  IoFigures figures;
  const IoAmount amount{row.calls, row.bytes, row.nanos};
  figures.by_operation[static_cast<std::size_t>(row.operation)] = amount;
  if (io::is_transfer(row.operation) && row.calls > 0)
    figures.sizes[mpi::largest_of_class(row.size_class)] = row.calls;
  if (is_small_transfer(row, file)) figures.small = amount;
  return figures;
}

// The outermost named function below the user's innermost line.
std::string library_call_on(const ProfileAggregate& aggregate, std::uint32_t path) {
  const std::uint32_t users_site = aggregate.attributions[path].users_site;
  std::string_view call;
  for (; path != PathSums::root; path = aggregate.sums.paths[path].key.parent) {
    const std::uint32_t site = aggregate.sums.paths[path].key.site;
    if (aggregate.sums.paths[path].key.step != Step::site) continue;
    if (site == users_site) break;
    const CodeTable::Function& function = aggregate.code.functions[aggregate.code.sites[site].function];
    const Family family = function.code_class.family;
    if (function.mpi_call != none) {
      call = aggregate.code.mpi_calls.strings()[function.mpi_call];
    } else if (function.kind != profile::FunctionKind::unnamed && family != Family::python &&
               family != Family::openmp && !aggregate.attributions[path].starting) {
      call = function.name;
    }
  }
  // Our wrappers of these two call glibc's forms for a va_list, which end in functions with internal names.
  if (call.find("vfprintf") != call.npos) return "fprintf";
  return std::string(call.find("vfscanf") != call.npos ? "fscanf" : call);
}

auto key_of_site(const IoSite& site) {
  return std::tie(site.location.function, site.location.line, site.location.file, site.call);
}

IoSite& io_site_at(std::vector<IoSite>& sites, const SourceLocation& location, std::string call) {
  IoSite wanted{.location = location, .call = std::move(call)};
  const auto found = std::ranges::find(sites, key_of_site(wanted), key_of_site);
  return found != sites.end() ? *found : sites.emplace_back(std::move(wanted));
}

void add_to_sites(IoFile& file, const IoFigures& figures, std::uint32_t path, const Inputs& in) {
  const std::vector<SourceLocation> frames = in.users_frames(path);
  IoSite* site = frames.empty() ? &io_site_at(file.sites, {}, {})
                                : &io_site_at(file.sites, frames[0], library_call_on(in.aggregate, path));
  site->add(figures);
  for (std::size_t level = 1; level < std::min(frames.size(), most_io_caller_levels); ++level) {
    site = &io_site_at(site->callers, frames[level], {});
    site->add(figures);
  }
}

void sort_io_sites(std::vector<IoSite>& sites) {
  sort_hottest_first(
      sites, [](const IoSite& site) { return site.all().nanos; }, key_of_site);
  for (IoSite& site : sites) sort_io_sites(site.callers);
}

}  // namespace

IoAmount IoFigures::all() const {
  IoAmount sum;
  for (const IoAmount& amount : by_operation) sum.add(amount);
  return sum;
}

IoAmount IoFigures::transfers() const {
  IoAmount sum = of(io::Operation::read);
  sum.add(of(io::Operation::write));
  return sum;
}

void IoFigures::add(const IoFigures& more) {
  for (std::size_t i = 0; i < by_operation.size(); ++i) by_operation[i].add(more.by_operation[i]);
  small.add(more.small);
  blocked += more.blocked;
  for (const auto& [size, calls] : more.sizes) sizes[size] += calls;
}

Io describe_io(const Inputs& in) {
  IoSums sums = in.aggregate.sums.io;
  IoAdder().fold(sums);
  Io result{.is_counted = sums.counted_processes > 0, .uncounted_processes = sums.uncounted_processes};
  for (const ProcessSums* process : in.processes) result.processes.push_back(process->io);
  if (!in.processes.empty()) result.folder = in.processes[0]->identity.directory;

  std::map<std::pair<std::uint32_t, std::uint32_t>, IoFigures> by_path;
  for (const profile::IoCalls& row : sums.calls)
    by_path[{row.file, row.context}].add(figures_of_row(row, sums.files[row.file].pattern));
  for (const profile::IoWait& row : sums.waits) by_path[{row.file, row.context}].blocked += row.time;
  for (FileSums& file : sums.files) result.files.push_back(file_of_sums(std::move(file)));
  for (const auto& [key, figures] : by_path) {
    result.files[key.first].add(figures);
    add_to_sites(result.files[key.first], figures, key.second, in);
  }
  std::erase_if(result.files, [](const IoFile& file) { return file.all().calls == 0; });
  for (IoFile& file : result.files) {
    // A wait has a call path even where its call has none.
    std::erase_if(file.sites, [](const IoSite& site) { return site.all().calls == 0; });
    if (file.sites.size() == 1 && file.sites[0].location.function == none) file.sites.clear();
    sort_io_sites(file.sites);
  }
  sort_hottest_first(
      result.files, [](const IoFile& file) { return file.all().nanos; },
      [](const IoFile& file) { return std::tie(file.path, file.kind); });
  return result;
}

}  // namespace ov::analysis
