#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "symbols/resolve.h"

namespace ov::symbols {

// Works in a fresh folder, in which it builds the sources under programs/.
class SymbolsTest : public testing::Test {
 protected:
  SymbolsTest();
  ~SymbolsTest() override;

  // Runs a shell command in the folder, and returns its output. Throws if it fails.
  std::string run(const std::string& command) const;
  // Builds a shared library from a source under programs/, and returns its path.
  std::string build(const std::string& compiler, const std::string& source,
                    const std::string& name = "libnests.so") const;
  bool has_tool(const std::string& command) const;
  std::string in_folder(const std::string& name) const { return folder_ / name; }

 private:
  std::filesystem::path folder_;
};

#define SKIP_UNLESS(condition, what) \
  if (!(condition) && std::getenv("CI") == nullptr) GTEST_SKIP() << "needs " << (what)

std::string program_path(const std::string& source);
// The line of a source under programs/ that ends in @marker.
std::uint32_t marked_line(const std::string& source, const std::string& marker);

// For a file as it is now, and every byte of its code.
Request request_everything(const std::string& path);
profile::ModuleNames resolve_one(const Request& request);
std::vector<std::string> function_names(const profile::ModuleNames& names);
// The site on a line that lies in the most loops. Throws if the line has none.
profile::Site site_on_line(const profile::ModuleNames& names, std::uint32_t line);
// The loops around a site, outermost first.
std::vector<profile::Loop> loops_around(const profile::ModuleNames& names, const profile::Site& site);

}  // namespace ov::symbols
