// The one shape that every view takes, and from which text, CSV, JSON and the HTML page are drawn.
//
// A column is defined once: its key for scripts, its title and explanation for people, and a function from a
// row to its value. Cells are never stored, so a table of 100,000 threads costs a few words a row. Rows form
// a tree, listed parents first, each with its depth.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace ov::report {

struct Unknown {};  // It could not be measured: null in JSON, "?" in text.
struct Absent {};   // The column does not apply to this row: no key in JSON, blank in text.

using Words = std::vector<std::string>;
using Numbers = std::vector<std::uint32_t>;  // Ascending.
struct Member;
using Members = std::vector<Member>;  // An object in JSON.
using Objects = std::vector<Members>;

struct Value : std::variant<Unknown, Absent, bool, std::int64_t, double, std::string, Words, Numbers,
                            std::shared_ptr<Members>, std::shared_ptr<Objects>> {
  Value() = default;
  Value(Unknown) {}
  Value(Absent absent) : variant(absent) {}
  Value(std::same_as<bool> auto flag) : variant(flag) {}
  template <std::integral Integer>
  requires(!std::same_as<Integer, bool>) Value(Integer number) : variant(static_cast<std::int64_t>(number)) {}
  Value(double number);  // Unknown, unless it is finite.
  Value(std::string text) : variant(std::move(text)) {}
  Value(std::string_view text) : variant(std::string(text)) {}
  Value(const char* text) : variant(std::string(text)) {}
  Value(Words words) : variant(std::move(words)) {}
  Value(Numbers numbers) : variant(std::move(numbers)) {}
  Value(Members members);
  Value(Objects objects);
  template <class Known>
  Value(const std::optional<Known>& known) : Value(known ? Value(*known) : Value()) {}

  template <class Kind>
  const Kind* as() const {
    if constexpr (std::same_as<Kind, Members> ||
                  std::same_as<Kind, Objects>) {  // Held by pointer, since they hold values in turn.
      const auto* shared = as<std::shared_ptr<Kind>>();
      return shared != nullptr ? shared->get() : nullptr;
    } else {
      return std::get_if<Kind>(static_cast<const variant*>(this));
    }
  }
  bool known() const { return as<Unknown>() == nullptr && as<Absent>() == nullptr; }
  std::optional<double> number() const;
};

struct Member {
  std::string name;
  Value value;
};

// For scripts: no unit, and nine significant digits. Empty unless the value is known.
std::string plain_text(const Value& value);

// Says how text shows a value. JSON and CSV hold the plain number.
enum class Unit : std::uint8_t {
  text,
  name,     // Of a function, or a row's label: text shortens it as a C++ name.
  code,     // Source text: its end is cut to fit.
  command,  // Words, quoted for a shell.
  shares,   // Members that are percentages.
  id,       // A number that is no amount: a rank, a line.
  count,
  percent,
  ratio,
  seconds,
  microseconds,
  bytes,
};

// Which formats show a column unless the user chooses. JSON and CSV show all but labels, which word
// what other columns hold.
enum class Show : std::uint8_t {
  always,
  if_room,     // Text drops these, the last first, until the table fits.
  on_request,  // In text, only with --columns.
  label,
  label_if_room,
};

struct Column {
  std::string key;
  std::string title;  // Without the unit.
  Unit unit = Unit::text;
  std::string help;  // One sentence.
  Show show = Show::if_room;
  // Neighbours with one group form a JSON object of that name. With an `item` too, the group is an array that
  // has one object for each item, such as a run.
  std::string group;
  std::string item;
  std::function<Value(std::uint32_t row)> value;

  std::string full_key() const;  // group.item.key: its name in CSV, --columns and --sort.
  std::string heading() const;   // The title with its item and unit.
  bool is_data() const { return show != Show::label && show != Show::label_if_room; }
  bool numeric() const { return unit >= Unit::id; }
};

struct Row {
  std::uint32_t index = 0;  // What Column::value takes.
  std::uint32_t depth = 0;
};

struct Table {
  std::string
      key;  // Its JSON member. A record with no key puts its columns directly in the enclosing object.
  std::string title;
  bool is_record = false;   // One row, shown as a list of names and values.
  bool is_unknown = false;  // All of it. A list then has no rows, and is null in JSON.
  // The JSON member that holds the children of a row at each depth; the last serves all deeper ones unless it
  // is empty. With none, the rows are a flat list.
  std::vector<std::string> children_keys;
  std::vector<Column> columns;  // Text indents the first name or text column by depth.
  std::vector<Row> rows;
  std::vector<std::string> notes;  // Sentences that go under it.

  // By full key. Throws profile::Error, which lists the keys.
  const Column& column(std::string_view full_key) const;
  bool has_column(std::string_view full_key) const;
};

// Builds a table whose columns are functions of an Item. Whatever those point to must outlive the table.
template <class Item>
class TableOf : public Table {
 public:
  explicit TableOf(std::string table_key, std::string table_title = {},
                   std::vector<std::string> children = {})
      : Table{.key = std::move(table_key),
              .title = std::move(table_title),
              .children_keys = std::move(children)} {}

  void add_row(Item item, std::uint32_t depth = 0) {
    rows.push_back({static_cast<std::uint32_t>(items_->size()), depth});
    items_->push_back(std::move(item));
  }

  // `get` is a function of an Item, or a member of one.
  template <class Get>
  void add_column(Column definition, Get get) {
    definition.value = [items = items_, get](std::uint32_t row) {
      return Value(std::invoke(get, (*items)[row]));
    };
    columns.push_back(std::move(definition));
  }

  const Item& item(const Row& row) const { return (*items_)[row.index]; }

 private:
  std::shared_ptr<std::vector<Item>> items_ = std::make_shared<std::vector<Item>>();
};

// Builds a table of one row.
class Record : public Table {
 public:
  explicit Record(std::string table_key, std::string table_title = {});
  void add(Column definition, Value value);
};

// Orders siblings by a column: amounts from the largest, text and ids from the first, unknown values last.
void sort_rows(Table& table, const Column& column, bool reverse = false);

// Keeps the rows that match, with their ancestors and their descendants.
void keep_rows(Table& table, const std::function<bool(const Row&)>& matches);

// Keeps the first `count` rows of depth 0 with their descendants, and returns how many of those it dropped.
std::size_t limit_rows(Table& table, std::size_t count);

// Keeps `levels` levels of the tree.
void limit_depth(Table& table, std::uint32_t levels);

// Keeps the columns that are always shown and those named, by full key or group; "all" names every one.
// With `keeps_usual`, those that are shown if there is room stay too.
void choose_columns(Table& table, const std::vector<std::string>& keys, bool keeps_usual = false);

}  // namespace ov::report
