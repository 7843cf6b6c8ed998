#include "report/source_files.h"

#include <sys/stat.h>

#include <filesystem>
#include <fstream>

namespace ov::report {
namespace {

namespace fs = std::filesystem;

constexpr off_t largest_source = off_t{64} << 20;
constexpr std::size_t longest_source_line = 1000;
constexpr std::size_t tab_width = 8;

// The mapping with the longest prefix wins. Prefixes are whole components.
std::string mapped_path(const std::string& path, const std::vector<SourceMapping>& mappings) {
  std::string result = path;
  std::size_t longest = 0;
  for (const auto& [from, to] : mappings) {
    const fs::path rest =
        fs::path(path).lexically_normal().lexically_relative(fs::path(from).lexically_normal());
    if (rest.empty() || *rest.begin() == ".." || from.size() < longest) continue;
    longest = from.size();
    result = (to / rest).lexically_normal();
    if (rest == ".") result = to;
  }
  return result;
}

std::string plain_source_line(std::string_view raw) {
  if (raw.starts_with("\xef\xbb\xbf")) raw.remove_prefix(3);
  if (raw.ends_with('\r')) raw.remove_suffix(1);
  std::string line;
  for (const char byte : raw.substr(0, longest_source_line)) {
    line.append(byte == '\t' ? tab_width - line.size() % tab_width : 1, byte == '\t' ? ' ' : byte);
  }
  return line;
}

}  // namespace

const SourceFile& SourceFiles::get(const std::string& path) {
  const auto [entry, is_new] = files_.try_emplace(path);
  SourceFile& file = entry->second;
  if (!is_new) return file;
  file.path = mapped_path(path, options_.mappings);
  // A program compiled from a pipe names /dev/stdin as its source.
  struct stat status {};
  if (options_.read && stat(file.path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
      status.st_size <= largest_source) {
    file.modified_unix_us = static_cast<std::uint64_t>(status.st_mtime) * 1'000'000;
    std::ifstream stream(file.path);
    for (std::string line; std::getline(stream, line);) file.lines.push_back(plain_source_line(line));
  }
  return file;
}

}  // namespace ov::report
