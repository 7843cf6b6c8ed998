#include "tests/unit/symbols/support.h"

#include <fstream>

#include "symbols/elf_file.h"

namespace ov::symbols {

SymbolsTest::SymbolsTest() {
  std::string pattern = std::filesystem::temp_directory_path() / "ovcollect-symbols-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("can't make " + pattern);
  folder_ = pattern;
}

SymbolsTest::~SymbolsTest() {
  std::filesystem::remove_all(folder_);
}

std::string SymbolsTest::run(const std::string& command) const {
  FILE* pipe = popen(("cd '" + folder_.string() + "' && { " + command + "; } 2>&1").c_str(), "r");
  std::string output;
  char buffer[65536];
  for (std::size_t size = 0; (size = fread(buffer, 1, sizeof buffer, pipe)) > 0;) output.append(buffer, size);
  if (pclose(pipe) != 0) throw std::runtime_error(command + " failed: " + output);
  return output;
}

std::string SymbolsTest::build(const std::string& compiler, const std::string& source,
                               const std::string& name) const {
  run(compiler + " -fopenmp -fPIC -shared -nostdlib '" + program_path(source) + "' -o " + name);
  return in_folder(name);
}

bool SymbolsTest::has_tool(const std::string& command) const {
  return !run("command -v " + command.substr(0, command.find(' ')) + " || true").empty();
}

std::string program_path(const std::string& source) {
  return OVCOLLECT_TESTS_DIRECTORY "/unit/symbols/programs/" + source;
}

std::uint32_t marked_line(const std::string& source, const std::string& marker) {
  std::ifstream file(program_path(source));
  std::uint32_t number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    if (line.ends_with('@' + marker)) return number;
  }
  throw std::runtime_error("no marker " + marker);
}

Request request_everything(const std::string& path) {
  const auto file = ElfFile::open(path);
  if (!file) throw std::runtime_error("can't open " + path);
  const struct stat& status = file->status();
  Request request{{path, file->build_id(), static_cast<std::uint64_t>(status.st_size),
                   status.st_mtim.tv_sec * 1'000'000'000ULL + status.st_mtim.tv_nsec}};
  for (const Section& section : file->sections()) {
    if ((section.header.sh_flags & SHF_EXECINSTR) == 0) continue;
    for (Address address = section.range().start; address < section.range().end; ++address) {
      request.addresses.push_back(address);
    }
  }
  return request;
}

profile::ModuleNames resolve_one(const Request& request) {
  return resolve({request}).at(0);
}

std::vector<std::string> function_names(const profile::ModuleNames& names) {
  std::vector<std::string> result;
  for (const profile::Function& function : names.functions) result.push_back(function.name);
  return result;
}

profile::Site site_on_line(const profile::ModuleNames& names, std::uint32_t line) {
  const profile::Site* best = nullptr;
  for (const profile::Site& site : names.sites) {
    if (site.line != line) continue;
    if (best == nullptr || loops_around(names, site).size() > loops_around(names, *best).size()) best = &site;
  }
  if (best == nullptr) throw std::runtime_error("no site on line " + std::to_string(line));
  return *best;
}

std::vector<profile::Loop> loops_around(const profile::ModuleNames& names, const profile::Site& site) {
  std::vector<profile::Loop> loops;
  for (std::uint32_t loop = site.loop; loop != profile::none; loop = names.loops.at(loop).parent) {
    loops.insert(loops.begin(), names.loops.at(loop));
  }
  return loops;
}

}  // namespace ov::symbols
