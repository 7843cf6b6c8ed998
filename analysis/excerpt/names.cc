#include "analysis/excerpt/names.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <functional>

#include "base/nearest_word.h"

namespace ov::analysis {
namespace {

constexpr std::size_t most_suggestions = 5;

// For `solve [OpenMP line 42]`, `solve`.
std::string owner_name(const std::string& name) {
  return name.substr(0, name.find(" [OpenMP "));
}

// Cuts from the bracket that the last closing one matches, unless a lambda or a local class follows that.
std::string name_without_parameters(const std::string& name) {
  const std::size_t close = name.rfind(')');
  if (close == std::string::npos || name.find("::", close) != std::string::npos) return name;
  std::size_t depth = 0;
  for (std::size_t at = close; at > 0; --at) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

// Without parameters, template arguments and ABI tags.
std::string bare_name(const std::string& name) {
  std::string bare;
  std::size_t depth = 0;
  for (const char c : name_without_parameters(name.substr(0, name.find("[abi:")))) {
    const bool is_operator = bare.ends_with("operator") || bare.ends_with("operator<");
    if (c == '<' && !is_operator) ++depth;
    if (depth == 0) bare += c;
    if (c == '>' && depth > 0) --depth;
  }
  return bare;
}

bool ends_in_parts(std::string_view name, std::string_view parts) {
  if (!name.ends_with(parts)) return false;
  name.remove_suffix(parts.size());
  return name.empty() || name.ends_with("::") || name.ends_with('.');
}

std::string fortran_form(std::string name) {
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (name.ends_with('_')) name.pop_back();
  return name;
}

std::string last_part(const std::string& name) {
  const std::string bare = bare_name(owner_name(name));
  const std::size_t separator = bare.find_last_of(":.");
  return separator == std::string::npos ? bare : bare.substr(separator + 1);
}

// "'a', 'b' or 'c'": those with most time, of the names that `accepts` takes.
std::string hottest_names(const std::map<std::string, Micros>& names, const auto& accepts,
                          std::string_view conjunction) {
  std::vector<std::pair<std::string, Micros>> found;
  for (const auto& entry : names) {
    if (accepts(entry.first)) found.emplace_back(entry);
  }
  std::ranges::stable_sort(found, std::greater(), &std::pair<std::string, Micros>::second);
  const std::size_t shown = std::min(found.size(), most_suggestions);
  std::string text;
  for (std::size_t i = 0; i < shown; ++i)
    text += fmt::format("{}'{}'", i == 0 ? "" : i + 1 == found.size() ? conjunction : ", ", found[i].first);
  return shown == found.size() ? text : fmt::format("{}{}{} more", text, conjunction, found.size() - shown);
}

// Those that are a slip away, else those that contain it.
std::string similar_names(const std::string& wanted, const std::map<std::string, Micros>& names,
                          const std::function<std::string(const std::string&)>& key_of) {
  std::vector<std::string> keys;
  for (const auto& [name, time] : names) keys.push_back(key_of(name));
  const std::string nearest = nearest_word(key_of(wanted), keys);
  const auto is_similar = [&](const std::string& name) {
    return nearest.empty() ? fortran_form(name).find(fortran_form(wanted)) != std::string::npos
                           : key_of(name) == nearest;
  };
  return hottest_names(names, is_similar, " or ");
}

// Adds the out-of-line copies of the functions that matched by an inlined call's plain name, and the reverse.
std::vector<std::string> with_other_copies(const std::vector<std::string>& matches, const FrameNames& names) {
  std::set<std::string> all(matches.begin(), matches.end());
  for (const std::string& name : names.out_of_line) {
    if (name.find('(') == std::string::npos) continue;
    const std::string plain = last_part(name);
    if (!names.functions.contains(plain) || names.out_of_line.contains(plain)) continue;
    if (std::ranges::binary_search(matches, plain)) all.insert(name);
    // A qualified name is more likely a namesake's, which has a full name where it is inlined too.
    const std::string bare = bare_name(owner_name(name));
    if (std::ranges::binary_search(matches, name) &&
        (bare == plain || bare.ends_with("namespace)::" + plain)))
      all.insert(plain);
  }
  return {all.begin(), all.end()};
}

}  // namespace

std::vector<std::string> match_functions(const std::string& wanted, const FrameNames& names,
                                         const std::string& folder) {
  using Name = const std::string&;
  const std::array<std::function<bool(Name)>, 5> rules{
      [&](Name name) { return name == wanted; },
      [&](Name name) { return name_without_parameters(name) == wanted || bare_name(name) == wanted; },
      [&](Name name) {
        return ends_in_parts(bare_name(name), wanted) || ends_in_parts(name, wanted) ||
               ends_in_parts(name_without_parameters(name), wanted);
      },
      [&](Name name) { return ends_in_parts(fortran_form(bare_name(name)), fortran_form(wanted)); },
      [&](Name name) { return ::fnmatch(wanted.c_str(), name.c_str(), 0) == 0; }};
  for (const auto& rule : rules) {
    std::vector<std::string> matches;
    for (const auto& [name, time] : names.functions) {
      if (name == wanted || rule(owner_name(name))) matches.push_back(name);
    }
    if (!matches.empty()) return with_other_copies(matches, names);
  }
  const std::string similar = similar_names(wanted, names.functions, last_part);
  throw profile::Error(fmt::format("--under: no function '{}' is on any stack in {}. {}", wanted, folder,
                                   names.regions.contains(wanted) ? "It is a named region: use --region"
                                   : !similar.empty()             ? fmt::format("Did you mean {}?", similar)
                                                      : "It took too little time to be sampled, or was "
                                                        "inlined in a build without -g. --view tree has the "
                                                        "names"));
}

void expect_region(const std::string& wanted, const FrameNames& names, const std::string& folder) {
  if (names.regions.contains(wanted)) return;
  const std::string similar = similar_names(wanted, names.regions, std::identity());
  const auto any = [](const std::string&) { return true; };
  throw profile::Error(fmt::format(
      "--region: no region '{}' is on any stack in {}. {}", wanted, folder,
      names.functions.contains(wanted) ? "It is a function: use --under"
      : !similar.empty()               ? fmt::format("Did you mean {}?", similar)
      : names.regions.empty()
          ? "No named region was sampled: mark one with ovcollect_begin and ovcollect_end, or use --under"
          : fmt::format("The regions with samples are {}", hottest_names(names.regions, any, " and "))));
}

}  // namespace ov::analysis
