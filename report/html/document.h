// The frame of the HTML file, and the form of the data in it.
//
// The data is in named parts, each of them JSON, deflated and in base64. The page unpacks a part when a view
// first needs it, so a large one doesn't delay the others. No byte of a user's is ever in the markup.
// page/types.d.ts gives the shape of each part.
#pragma once

#include <functional>
#include <map>
#include <ranges>

#include "report/json.h"

namespace ov::report::html {

void begin_document(Output& output);
void end_document(Output& output);

class PartWriter {
 public:
  explicit PartWriter(Output& output) : output_(output) {}

  // `members` fills the part's outermost object. A second part of one name is that part with the runtimes
  // unfolded, and is written only if it differs.
  void write(std::string name, const std::function<void(JsonWriter&)>& members);

 private:
  Output& output_;
  std::map<std::string, std::size_t> hashes_;
};

// Writes a table by columns, with their titles and explanations, as a member of the open object.
void write_table(JsonWriter& json, std::string_view key, const Table& table);

// A whole number next to `number`. The page rounds it again, to fewer digits, and must get what one rounding
// would. So it ends in 0 or 5, where that rounding may tip, only if `number` does.
double rounded_for_page(double number);

// A column that only the page's links read.
inline Column link_column(std::string key) {
  return {.key = std::move(key), .unit = Unit::id, .group = "link"};
}

// An index into one of the model's vectors, or -1 for none.
Value index_value(std::uint32_t index);

// Writes the member `key` as an array of what `get`, a function or a member, gives for each element.
template <std::ranges::range Elements, class Get = std::identity>
void write_array(JsonWriter& json, std::string_view key, const Elements& elements, Get get = {}) {
  json.key(key).begin_array();
  for (const auto& element : elements) json.value(std::invoke(get, element));
  json.end();
}

// The same for objects, whose members `fill` writes.
void write_objects(JsonWriter& json, std::string_view key, const auto& elements, const auto& fill) {
  json.key(key).begin_array();
  for (const auto& element : elements) {
    json.begin_object();
    fill(element);
    json.end();
  }
  json.end();
}

}  // namespace ov::report::html
