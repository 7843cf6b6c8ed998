#include "launcher/scale/variables.h"

#include <algorithm>
#include <cctype>

#include "launcher/collect/messages.h"

namespace ov::launcher {
namespace {

// Removes a variable from the start of `text`, and returns its name. Empty if none is there.
std::string take_variable(std::string_view& text) {
  if (!text.starts_with('$')) return {};
  const bool is_braced = text.starts_with("${");
  const std::string_view rest = text.substr(is_braced ? 2 : 1);
  const std::string name(rest.begin(), std::ranges::find_if(rest, [](unsigned char letter) {
                           return std::isalnum(letter) == 0 && letter != '_';
                         }));
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0) return {};
  if (is_braced && !rest.substr(name.size()).starts_with('}')) return {};
  text = rest.substr(name.size() + (is_braced ? 1 : 0));
  return name;
}

// Calls `literal(text)` and `variable(name)` for the parts of `text` in turn.
void for_each_piece(std::string_view text, const auto& literal, const auto& variable) {
  while (!text.empty()) {
    if (const std::string name = take_variable(text); !name.empty()) {
      variable(name);
      continue;
    }
    const std::size_t length = text.starts_with("\\$") ? 2 : 1;
    literal(text.substr(0, length));
    text.remove_prefix(length);
  }
}

}  // namespace

std::string fill_variables(std::string_view text,
                           const std::function<std::optional<std::string>(const std::string&)>& value_of) {
  std::string filled;
  for_each_piece(
      text, [&](std::string_view piece) { filled += piece; },
      [&](const std::string& name) { filled += value_of(name).value_or("${" + name + '}'); });
  return filled;
}

std::string quoted_with_variables(std::string_view text) {
  std::string word, pending;
  for_each_piece(
      text, [&](std::string_view piece) { pending += piece.back(); },
      [&](const std::string& name) {
        // The dynamic loader expands these three itself.
        if (name == "ORIGIN" || name == "LIB" || name == "PLATFORM") {
          pending += "${" + name + '}';
          return;
        }
        word += (pending.empty() ? "" : shell_quoted(pending)) + "\"$" + name + '"';
        pending.clear();
      });
  return pending.empty() && !word.empty() ? word : word + shell_quoted(pending);
}

}  // namespace ov::launcher
