#include "report/html/document.h"

#include <absl/strings/escaping.h>
#include <zlib.h>

#include <array>
#include <cmath>

#include "profile/schema.h"
#include "report/html/assets.h"
#include "report/strings.h"
#include "report/text.h"

namespace ov::report::html {
namespace {

std::string deflated(std::string_view bytes) {
  constexpr int level = 4;  // On columns of numbers, higher levels take twice as long to save 3%.
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                bytes.size(), level) != Z_OK) {
    throw std::bad_alloc();
  }
  packed.resize(size);
  return packed;
}

std::string_view unit_name(Unit unit) {
  constexpr std::array names{"text",  "name",    "code",  "command", "shares",       "id",
                             "count", "percent", "ratio", "seconds", "microseconds", "bytes"};
  static_assert(names.size() == static_cast<std::size_t>(Unit::bytes) + 1);
  return names[static_cast<std::size_t>(unit)];
}

// A number, printable text, null for unknown, or "" for a cell that does not apply.
Value page_cell(const Value& value, Unit unit) {
  if (const auto* real = value.as<double>(); real != nullptr && unit == Unit::percent)
    return rounded_for_page(*real * 1e4) / 1e4;
  const bool is_number = value.as<double>() != nullptr || value.as<std::int64_t>() != nullptr;
  return is_number || value.as<Unknown>() != nullptr ? value : Value(cell_text(value, unit));
}

}  // namespace

double rounded_for_page(double number) {
  const double nearest = std::round(number);
  if (nearest == number || std::fmod(nearest, 5) != 0) return nearest;
  return number > nearest ? nearest + 1 : nearest - 1;
}

void begin_document(Output& output) {
  // The policy lets only our own script run, and nothing be fetched.
  output.print(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ovcollect report</title>
<link rel="icon" href="data:,">
<style>{}</style>
<body>
<p class="notice" id="waiting">This is an ovcollect report. If this line stays, the file is cut short, or is open in a
viewer that runs no JavaScript: save it, and open it in a browser.</p>
)",
               absl::Base64Escape(absl::HexStringToBytes(std::string(page_script_sha256))), page_style);
}

void PartWriter::write(std::string name, const std::function<void(JsonWriter&)>& members) {
  const std::string text = write_to_string([&](Output& part) {
    JsonWriter json(part);
    json.begin_object();
    members(json);
    json.end();
  });
  const std::size_t hash = std::hash<std::string>()(text);
  if (const auto [folded, is_new] = hashes_.try_emplace(name, hash); !is_new) {
    if (folded->second == hash) return;
    name.insert(0, "unfolded-");
  }
  // In short lines, since mail systems break long ones.
  constexpr std::size_t line_length = 900;
  const std::string packed = absl::Base64Escape(deflated(text));
  output_.print("<script type=\"application/octet-stream\" id=\"part-{}\">\n", name);
  for (std::size_t at = 0; at < packed.size(); at += line_length)
    output_.print("{}\n", std::string_view(packed).substr(at, line_length));
  output_.write("</script>\n");
}

void end_document(Output& output) {
  output.print("<script type=\"module\">{}</script>\n</html>\n", page_script);
}

void write_table(JsonWriter& json, std::string_view key, const Table& table) {
  json.key(key).begin_object();
  json.key("title").value(printable(table.title));
  write_array(json, "notes", table.notes, printable);
  write_array(json, "depths", table.rows, &Row::depth);
  write_objects(json, "columns", table.columns, [&](const Column& column) {
    json.key("key").value(printable(column.full_key()));
    json.key("group").value(column.group);
    json.key("item").value(printable(column.item));
    json.key("title").value(printable(column.title));
    json.key("heading").value(printable(column.heading()));
    json.key("help").value(printable(column.help));
    json.key("unit").value(unit_name(column.unit));
    json.key("usual").value(column.show != Show::on_request);
    // The page draws this one from the categories' own columns.
    const bool drawn = column.full_key() == "categories";
    write_array(json, "values", std::span(table.rows).first(drawn ? 0 : table.rows.size()),
                [&](const Row& row) { return page_cell(column.value(row.index), column.unit); });
  });
  json.end();
}

Value index_value(std::uint32_t index) {
  return index == profile::none ? Value(-1) : Value(index);
}

}  // namespace ov::report::html
