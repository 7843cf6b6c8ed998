#include "collector/python/scopes.h"

#include <algorithm>

namespace ov::collector {
namespace {

// Python itself refuses more levels of indentation.
constexpr std::size_t deepest_scope = 100;

// The length of the string literal that `text` starts with.
std::size_t literal_length(std::string_view text) {
  const bool is_triple = text.size() >= 3 && text[1] == text[0] && text[2] == text[0];
  const std::string_view quote = text.substr(0, is_triple ? 3 : 1);
  for (std::size_t index = quote.size(); index < text.size(); ++index) {
    if (text.substr(index).starts_with(quote)) return index + quote.size();
    if (text[index] == '\\') ++index;
  }
  return text.size();
}

// The length of the statement that `text` starts with. Brackets, strings and backslashes continue a line.
std::size_t statement_length(std::string_view text) {
  int depth = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    if (letter == '\n' && depth <= 0) return index + 1;
    if (letter == '(' || letter == '[' || letter == '{') ++depth;
    if (letter == ')' || letter == ']' || letter == '}') --depth;
    if (letter == '#') index = std::min(text.find('\n', index), text.size()) - 1;
    if (letter == '"' || letter == '\'') index += literal_length(text.substr(index)) - 1;
    if (letter == '\\') index += text.substr(index + 1).starts_with("\r\n") ? 2 : 1;
  }
  return text.size();
}

// Removes a keyword and the blanks after it, if `text` starts with them.
bool take_keyword(std::string_view& text, std::string_view keyword) {
  if (!text.starts_with(keyword) || text.find_first_of(" \t", keyword.size()) != keyword.size()) return false;
  text.remove_prefix(std::min(text.find_first_not_of(" \t", keyword.size()), text.size()));
  return true;
}

}  // namespace

PythonScopes::PythonScopes(std::string_view source) : prefixes_{""} {
  struct Open {
    std::size_t indent;
    std::uint32_t scope;
  };
  std::vector<Open> open;
  for (std::uint32_t next_line = 1; !source.empty();) {
    std::string_view text = source.substr(0, statement_length(source));
    source.remove_prefix(text.size());
    const std::uint32_t line = next_line;
    next_line += std::ranges::count(text, '\n');
    const std::size_t indent = text.find_first_not_of(" \t\f\r\n");
    if (indent == text.npos || text[indent] == '#') continue;

    while (!open.empty() && open.back().indent >= indent) open.pop_back();
    const std::uint32_t scope = open.empty() ? 0 : open.back().scope;
    statements_.push_back({line, scope});
    text.remove_prefix(indent);
    take_keyword(text, "async");
    const bool is_function = take_keyword(text, "def");
    if ((!is_function && !take_keyword(text, "class")) || open.size() == deepest_scope) continue;
    open.push_back({indent, static_cast<std::uint32_t>(prefixes_.size())});
    const std::string_view name = text.substr(0, text.find_first_of("(: \t\\"));
    prefixes_.push_back(prefixes_[scope] + std::string(name) + (is_function ? ".<locals>." : "."));
  }
}

std::string PythonScopes::qualified(std::string_view name, std::uint32_t first_line) const {
  const auto after = std::ranges::upper_bound(statements_, first_line, {}, &Statement::line);
  const bool is_known = after != statements_.begin() && name != "<module>";
  return (is_known ? prefixes_[std::prev(after)->scope] : "") + std::string(name);
}

}  // namespace ov::collector
