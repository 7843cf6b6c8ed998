// Qualified names for Python 3.9 and 3.10, whose code objects hold only the last part: `step`, and not
// `Solver.step`. The rest is read off the indentation of the source file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ov::collector {

class PythonScopes {
 public:
  explicit PythonScopes(std::string_view source);

  // What Python 3.11 would call the code of that name and first line.
  std::string qualified(std::string_view name, std::uint32_t first_line) const;

 private:
  struct Statement {
    std::uint32_t line;
    std::uint32_t scope;  // The one that it stands in.
  };

  std::vector<Statement> statements_;
  std::vector<std::string> prefixes_;  // By scope, such as "Solver.step.<locals>.". The module's is first.
};

}  // namespace ov::collector
