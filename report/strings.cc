#include "report/strings.h"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

namespace ov::report {
namespace {

constexpr std::string_view ellipsis = "...";

struct Character {
  std::size_t bytes = 1;
  std::size_t width = 1;
  bool valid = true;
  bool control = false;
};

// Reports are UTF-8, whatever the user's locale.
Character first_character(std::string_view text) {
  if (const unsigned char byte = text.front(); byte < 0x80) return {.control = byte < ' ' || byte == 0x7f};

  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(utf8);
  wchar_t wide = 0;
  std::mbstate_t state{};
  const std::size_t bytes = std::mbrtowc(&wide, text.data(), text.size(), &state);
  const int width = wcwidth(wide);
  uselocale(previous);

  if (bytes > 4 || wide > 0x10ffff) return {.valid = false};
  const bool reorders = (wide >= 0x2028 && wide <= 0x202e) || (wide >= 0x2066 && wide <= 0x2069);
  return {.bytes = bytes, .width = width < 0 ? 1 : std::size_t(width), .control = wide < 0xa0 || reorders};
}

std::string escape_bytes(std::string_view text, bool controls) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte >= ' ' && byte < 0x7f; })) {
    return std::string(text);
  }
  std::string result;
  while (!text.empty()) {
    const Character character = first_character(text);
    const std::string_view bytes = text.substr(0, character.bytes);
    if (character.valid && !(controls && character.control)) {
      result += bytes;
    } else {
      for (const unsigned char byte : bytes) result += fmt::format("\\x{:02x}", byte);
    }
    text.remove_prefix(character.bytes);
  }
  return result;
}

// The bytes of the longest start of `text` that fits.
std::size_t bytes_within(std::string_view text, std::size_t width) {
  std::size_t bytes = 0;
  while (bytes < text.size()) {
    const Character character = first_character(text.substr(bytes));
    if (character.width > width) break;
    width -= character.width;
    bytes += character.bytes;
  }
  return bytes;
}

// Replaces the inside of each outermost pair of brackets.
std::string collapse_brackets(std::string_view name, char open, char close, std::string_view inside) {
  std::string result;
  std::size_t depth = 0;
  std::size_t opened = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const std::string_view before = name.substr(0, i);
    const bool in_operator =
        before.ends_with("operator") || (name[i] == '<' && before.ends_with("operator<"));
    if (name[i] == open && !in_operator) {
      if (depth++ == 0) opened = i;
    } else if (depth == 0) {
      result += name[i];
    } else if (name[i] == close && !in_operator && --depth == 0) {
      const std::string_view held = name.substr(opened + 1, i - opened - 1);
      result += fmt::format("{}{}{}", open, held.size() > inside.size() ? inside : held, close);
    }
  }
  return depth == 0 ? result : std::string(name);
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  return escape_bytes(text, false);
}

std::string printable(std::string_view text) {
  return escape_bytes(text, true);
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    width += character.width;
    text.remove_prefix(character.bytes);
  }
  return width;
}

std::string elide(std::string_view text, std::size_t width) {
  const std::size_t whole = display_width(text);
  if (whole <= width) return std::string(text);
  if (width <= ellipsis.size()) return std::string(ellipsis.substr(0, width));
  const std::size_t kept = width - ellipsis.size();
  std::string_view tail = text.substr(bytes_within(text, whole - kept / 2));
  if (display_width(tail) > kept / 2) tail.remove_prefix(first_character(tail).bytes);  // It was a wide one.
  return fmt::format("{}{}{}", text.substr(0, bytes_within(text, kept - kept / 2)), ellipsis, tail);
}

std::string cut_end(std::string_view text, std::size_t width) {
  if (display_width(text) <= width || width <= ellipsis.size()) return elide(text, width);
  return fmt::format("{}{}", text.substr(0, bytes_within(text, width - ellipsis.size())), ellipsis);
}

std::string without_parameters(std::string_view name) {
  std::string text = collapse_brackets(std::string(name), '(', ')', ellipsis);
  for (const std::string_view parameters : {"(...) const", "(...)"}) {
    if (const std::size_t at = text.rfind(parameters); at != std::string::npos && at > 0)
      return text.erase(at, parameters.size());
  }
  return text;
}

std::string shorten_name(std::string_view name, std::size_t width) {
  constexpr std::size_t least_for_name = 8;
  const std::size_t suffix = name.find(" [OpenMP ");
  if (suffix != std::string_view::npos && name.size() - suffix + least_for_name <= width)
    return shorten_name(name.substr(0, suffix), width - (name.size() - suffix)).append(name.substr(suffix));
  std::string text(name);
  const auto fits = [&] { return display_width(text) <= width; };
  if (fits()) return text;
  // A loop's name ends in its module, which its function's row has too.
  if (text.starts_with("Loop ") && text.find(" - ") != text.rfind(" - ")) text.resize(text.rfind(" - "));
  // A Python extension's file name holds the interpreter's version and platform.
  if (const std::size_t tag = text.find(".cpython-"), end = text.find(".so", tag); end != std::string::npos)
    text.erase(tag, end - tag);
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = text.find(anonymous, at)) != std::string::npos;)
    text.erase(at, anonymous.size());
  if (!fits()) text = collapse_brackets(text, '(', ')', ellipsis);
  if (!fits()) text = collapse_brackets(text, '<', '>', ellipsis);
  if (!fits() && text.ends_with(" const")) text.resize(text.rfind(' '));
  if (!fits() && text.ends_with("(...)")) text.resize(text.rfind('('));
  if (fits()) return text;

  // Outer scopes go first; what is left starts with "::" to show that it was cut.
  const std::size_t too_many = display_width(text) - width;
  const std::size_t scope = text.find("::", too_many);
  if (scope != std::string::npos && display_width(text.substr(scope)) <= width) return text.substr(scope);
  const std::size_t last_scope = text.rfind("::");
  return elide(last_scope == std::string::npos ? text : text.substr(last_scope), width);
}

std::vector<std::string> wrap(std::string_view text, std::size_t width) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    std::size_t end = bytes_within(text, width);
    if (end < text.size()) {
      const std::size_t space = text.rfind(' ', end);
      end = space != std::string_view::npos && space > 0 ? space : std::max(end, first_character(text).bytes);
    }
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  }
  return lines;
}

std::string shell_word(std::string_view word) {
  const auto plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 ||
           std::string_view("%+,-./:=@_").find(char(byte)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);

  const bool needs_escapes = printable(word) != word;  // Only $'...' can spell those.
  std::string inside;
  for (const char byte : word) {
    if (byte == '\'') {
      inside += needs_escapes ? "\\'" : "'\\''";
    } else {
      inside.append(byte == '\\' && needs_escapes ? 2 : 1, byte);
    }
  }
  return fmt::format("{}'{}'", needs_escapes ? "$" : "", printable(inside));
}

std::string shell_command(std::span<const std::string> words) {
  std::string command;
  for (const std::string& word : words) command += (command.empty() ? "" : " ") + shell_word(word);
  return command;
}

std::string counted(std::uint64_t count, std::string_view singular, std::string_view plural) {
  const bool regular = count == 1 || plural.empty();
  return fmt::format("{} {}{}", with_commas(count), regular ? singular : plural,
                     regular && count != 1 ? "s" : "");
}

std::string with_commas(std::uint64_t number) {
  return fmt::format("{}", fmt::group_digits(number));
}

}  // namespace ov::report
