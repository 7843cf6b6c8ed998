#include "launcher/scale/json_file.h"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "profile/schema.h"

namespace ov::launcher {
namespace {

using profile::Error;

constexpr std::size_t largest_json_file = 4 << 20;
constexpr std::size_t deepest_json_nesting = 32;

// What Windows PowerShell writes.
std::string from_utf16(std::string bytes) {
  std::string text(2 * bytes.size(), '\0');
  char *from = bytes.data(), *to = text.data();
  std::size_t unread = bytes.size(), room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  return text;
}

std::string read_json_text(const std::filesystem::path& path) {
  std::string bytes(largest_json_file + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(bytes.data(), std::ssize(bytes)) && !file.eof())
    throw Error(fmt::format("cannot read {}: {}", path.native(), std::strerror(errno)));
  bytes.resize(file.gcount());
  if (bytes.size() > largest_json_file)
    throw Error(
        fmt::format("{} is larger than 4 MiB, which is the limit for a configuration file", path.native()));
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff") ? from_utf16(std::move(bytes))
                                                                        : bytes;
}

// The handler of nlohmann's SAX parser.
class JsonTreeBuilder {
 public:
  explicit JsonTreeBuilder(const std::filesystem::path& path)
      : name_(path), text_(read_json_text(path)), input_(text_) {}

  JsonNode build() {
    nlohmann::json::sax_parse(input_, this, nlohmann::json::input_format_t::json, true, true);
    return std::move(open_.front().children.front());
  }

  bool null() { return add({}); }
  bool boolean(bool value) { return string(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return string(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return string(std::to_string(value)); }
  bool number_float(double, const std::string& typed) { return string(typed); }
  bool binary(const nlohmann::json::binary_t&) { return null(); }
  bool string(const std::string& text) {
    if (text.find('\0') != std::string::npos) fail("a text holds a null character");
    return add({.kind = JsonNode::Kind::scalar, .text = text});
  }
  bool start_object(std::size_t) { return descend(JsonNode::Kind::object); }
  bool start_array(std::size_t) { return descend(JsonNode::Kind::array); }
  bool end_object() { return end_array(); }
  bool end_array() {
    open_[open_.size() - 2].children.back() = std::move(open_.back());
    open_.pop_back();
    keys_.pop_back();
    return true;
  }
  bool key(const std::string& name) {
    // ONE View writes its comments as keys that start with '#'.
    if (!keys_.back().insert(name).second && !name.starts_with('#'))
      fail(fmt::format("\"{}\" is given twice. Remove one", name));
    key_ = name;
    return true;
  }
  bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception& error) {
    std::string_view cause = error.what();
    if (const std::size_t colon = cause.find(": "); colon != std::string_view::npos)
      cause.remove_prefix(colon + 2);
    cause = cause.substr(0, cause.find("; last read"));
    const bool after_comma =
        cause.ends_with("'}'; expected string literal") || cause.find("']'; expected '['") != cause.npos;
    const char* remedy = after_comma ? ". Remove the comma before it" : "";
    fail(std::string(cause) + (name_.ends_with(".lua") ? ". Only JSON is read, not ONE View's Lua" : remedy));
  }

 private:
  // Of the last character that was read. After a number, that is one too many, but a line end is its line's.
  std::size_t line() {
    const std::ptrdiff_t last =
        std::ssize(text_) - std::max<std::ptrdiff_t>(input_.rdbuf()->in_avail(), 0) - 1;
    for (; counted_ < last; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  [[noreturn]] void fail(const std::string& cause) {
    throw Error(fmt::format("{}, line {}: {}", name_, line(), cause));
  }

  bool add(JsonNode node) {
    node.key = std::exchange(key_, {});
    node.line = line();
    open_.back().children.push_back(std::move(node));
    return true;
  }

  bool descend(JsonNode::Kind kind) {
    if (open_.size() > deepest_json_nesting)
      fail(fmt::format("it is nested more than {} deep", deepest_json_nesting));
    add({.kind = kind});
    open_.push_back(JsonNode(open_.back().children.back()));
    keys_.emplace_back();
    return true;
  }

  std::string name_;
  std::string text_;
  std::istringstream input_;
  std::ptrdiff_t counted_ = 0;
  std::size_t line_ = 1;
  std::string key_;
  std::vector<JsonNode> open_{1};
  std::vector<std::set<std::string>> keys_;
};

}  // namespace

JsonNode read_json_file(const std::filesystem::path& path) {
  return JsonTreeBuilder(path).build();
}

}  // namespace ov::launcher
