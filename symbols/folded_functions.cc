#include "symbols/folded_functions.h"

#include <algorithm>
#include <cctype>
#include <set>

namespace ov::symbols {
namespace {

// What is left of a name without the marks by which libraries make aliases: `read` of `__read`, `mpi_send` of
// `PMPI_Send`, `MPI_SEND_` and `ompi_send_f`, `fopen` of `fopen64`.
std::string alias_stem(const std::string& name) {
  // C++, Fortran modules and OpenMP bodies have aliases only under the same readable name.
  if (name.find_first_of("(:[") != std::string::npos) return name;
  std::string lower;
  for (const unsigned char letter : name) lower += static_cast<char>(std::tolower(letter));
  std::string_view stem = lower;
  stem.remove_prefix(std::min(stem.find_first_not_of('_'), stem.size()));
  stem = stem.substr(0, stem.find_last_not_of('_') + 1);
  for (const std::string_view profiled : {"pmpi", "ompi_", "pshmem_", "pnccl"}) {
    if (stem.starts_with(profiled)) stem.remove_prefix(1);
  }
  for (const std::string_view ending : {"64", "_f08", "_f"}) {
    if (stem.ends_with(ending) && (ending == "64" || stem.starts_with("mpi")))
      stem.remove_suffix(ending.size());
  }
  return std::string(stem);
}

// Such names are reserved for a library's internals, which keep aliases of every shape.
bool is_reserved(const std::string& name) {
  return name.starts_with('_') && name.find_first_of("(:[") == std::string::npos;
}

}  // namespace

std::vector<std::string> distinct_functions(std::span<const std::string> names) {
  std::vector<std::string> distinct;
  std::set<std::string> stems;
  for (const std::string& name : names) {
    if (name.empty() || (!distinct.empty() && is_reserved(name))) continue;
    if (stems.insert(alias_stem(name)).second) distinct.push_back(name);
  }
  return distinct;
}

std::string folded_name(std::span<const std::string> names) {
  constexpr std::size_t most_named = 3;
  std::string text;
  for (const std::string& name : names.first(std::min(names.size(), most_named)))
    text += (text.empty() ? "" : " or ") + name;
  return names.size() > most_named ? text + " or " + std::to_string(names.size() - most_named) + " more"
                                   : text;
}

}  // namespace ov::symbols
