#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ov::report {

// Sources that were compiled under `from` are now under `to`.
struct SourceMapping {
  std::string from;
  std::string to;
};

struct SourceOptions {
  bool read = true;  // If not, no source text reaches the report.
  std::vector<SourceMapping> mappings;
};

struct SourceFile {
  std::string path;                // Where it was looked for.
  std::vector<std::string> lines;  // With tabs expanded. Empty if it could not be read.
  std::uint64_t modified_unix_us = 0;

  // Lines count from 1. Null past the end.
  const std::string* line(std::uint32_t number) const {
    return number >= 1 && number <= lines.size() ? &lines[number - 1] : nullptr;
  }
};

// Reads each source file once.
class SourceFiles {
 public:
  explicit SourceFiles(SourceOptions options) : options_(std::move(options)) {}

  // By the path in the debug information.
  const SourceFile& get(const std::string& path);

 private:
  SourceOptions options_;
  std::map<std::string, SourceFile> files_;
};

}  // namespace ov::report
