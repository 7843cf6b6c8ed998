#include "report/table.h"

#include <gmock/gmock.h>

#include "profile/schema.h"
#include "report/csv.h"
#include "report/json.h"
#include "report/strings.h"
#include "report/text.h"

namespace ov::report {
namespace {

struct Part {
  std::string name;
  std::optional<double> share;
};

Table parts_table(
    const std::vector<std::pair<Part, std::uint32_t>>& parts = {
        {{"b", 25.0}, 0}, {{"b1", 5.0}, 1}, {{"b2", 20.0}, 1}, {{"c", std::nullopt}, 0}, {{"a", 75.0}, 0}}) {
  TableOf<Part> table("parts", "", {"parts"});
  table.add_column({"name", "Name", Unit::name, "", Show::always}, &Part::name);
  table.add_column({"share_pct", "Share", Unit::percent, ""}, &Part::share);
  for (const auto& [part, depth] : parts) table.add_row(part, depth);
  return table;
}

std::string json_of(const Table& table) {
  std::string text = write_to_string([&](Output& output) {
    JsonWriter json(output);
    json.begin_object();
    json.member(table);
    json.end();
  });
  std::erase(text, '\n');
  return text;
}

std::string csv_of(const std::vector<Table>& tables) {
  return write_to_string([&](Output& output) { write_csv(output, tables); });
}

std::string text_of(const Table& table, std::size_t width) {
  return write_to_string([&](Output& output) { write_text(output, table, width); });
}

std::string names_of(const Table& table) {
  std::string names;
  for (const Row& row : table.rows) names += plain_text(table.column("name").value(row.index)) + ' ';
  return names;
}

TEST(Table, OneTableGivesEveryFormat) {
  const Table table = parts_table();
  EXPECT_EQ(json_of(table),
            R"({"parts":[{"name":"b","share_pct":25,"parts":[)"
            R"({"name":"b1","share_pct":5,"parts":[]},{"name":"b2","share_pct":20,"parts":[]}]},)"
            R"({"name":"c","share_pct":null,"parts":[]},{"name":"a","share_pct":75,"parts":[]}]})");
  EXPECT_EQ(csv_of({table}), "depth,name,share_pct\n0,b,25\n1,b1,5\n1,b2,20\n0,c,\n0,a,75\n");
  EXPECT_EQ(text_of(table, 80),
            "      Share\nName      %\n----  -----\nb     25.00\n  b1   5.00\n  b2  20.00\nc         ?\na    "
            " 75.00\n");
}

TEST(Table, SortsSiblingsWithUnknownValuesLast) {
  Table table = parts_table();
  sort_rows(table, table.column("share_pct"));
  EXPECT_EQ(names_of(table), "a b b2 b1 c ");
  sort_rows(table, table.column("share_pct"), true);
  EXPECT_EQ(names_of(table), "b b1 b2 a c ");
  EXPECT_THROW(table.column("speed"), profile::Error);
}

TEST(Table, FiltersKeepTheTreeWhole) {
  const auto kept = [](std::uint32_t index) {
    Table table = parts_table();
    keep_rows(table, [&](const Row& row) { return row.index == index; });
    return names_of(table);
  };
  EXPECT_EQ(kept(0), "b b1 b2 ");
  EXPECT_EQ(kept(2), "b b2 ");
  Table table = parts_table();
  EXPECT_EQ(limit_rows(table, 1), 2);
  EXPECT_EQ(names_of(table), "b b1 b2 ");
}

TEST(Table, GroupsNestInJson) {
  Record record("");
  record.add({.key = "cycles", .group = "events"}, 3);
  record.add({"none"}, Members{});
  record.add({.key = "time_s", .group = "runs", .item = "1x1"}, 2.5);
  record.add({.key = "time_s", .group = "runs", .item = "2x1"}, 1.0 / 0.0);
  record.add({.key = "skipped"}, Absent{});
  record.add({.key = "text"}, "\"\\\n\xff");
  EXPECT_EQ(
      json_of(record),
      R"({"events":{"cycles":3},"none":{},"runs":[{"time_s":2.5},{"time_s":null}],"text":"\"\\\u000a\\xff"})");
}

TEST(Table, CsvCellsStayText) {
  const Table table = parts_table({{{"=cmd()", -1.0}, 0}, {{" @a,\"b\"", 0.0}, 0}, {{"\t=1", 0.0}, 0}});
  EXPECT_EQ(csv_of({table}), "depth,name,share_pct\n0,'=cmd(),-1\n0,\"' @a,\"\"b\"\"\",0\n0,\\x09=1,0\n");
}

TEST(Table, SeveralTablesShareOneCsvHeader) {
  Record record("quality");
  record.add({"samples"}, 7);
  EXPECT_EQ(csv_of({record, parts_table({{{"a", 1.0}, 0}})}),
            "table,name,value,depth,share_pct\nquality,samples,7,,\nparts,a,,0,1\n");
}

TEST(Table, TextFitsEveryWidth) {
  std::vector<std::pair<Part, std::uint32_t>> parts;
  for (std::uint32_t depth = 0; depth < 70; ++depth) {
    parts.push_back({{"計算::solve<double, long double>(std::vector<int>)\x1b[31m", 1.0}, depth});
  }
  for (std::size_t width = 20; width < 200; width += 7) {
    std::istringstream lines(text_of(parts_table(parts), width));
    for (std::string line; std::getline(lines, line);) {
      ASSERT_LE(display_width(line), width) << line;
      ASSERT_EQ(printable(line), line);
    }
  }
}

TEST(Table, DepthNeedsNoStack) {
  std::vector<std::pair<Part, std::uint32_t>> parts;
  for (std::uint32_t depth = 0; depth < 20'000; ++depth) parts.push_back({{"f", 1.0}, depth});
  Table table = parts_table(parts);
  sort_rows(table, table.column("name"));
  EXPECT_EQ(std::ranges::count(json_of(table), ']'), 20'001);
}

}  // namespace
}  // namespace ov::report
