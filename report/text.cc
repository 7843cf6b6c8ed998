#include "report/text.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "report/strings.h"

namespace ov::report {
namespace {

constexpr std::size_t column_gap = 2;

constexpr std::size_t widest_name = 100;
constexpr std::size_t narrowest_text = 8;
constexpr std::size_t heading_lines = 3;

std::string bytes_text(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, units[unit]);
}

struct FittedColumn {
  const Column* column = nullptr;
  bool indented = false;
  std::size_t natural = 0;  // Wide enough for every cell.
  std::size_t width = 0;
};

// Two columns a level, then one. A tree too deep even for that shows its depth as a number.
std::string indentation(std::size_t depth, std::size_t deepest, std::size_t width) {
  const std::size_t room = width / 2;
  if (2 * deepest <= room || deepest <= 2) return std::string(2 * depth, ' ');
  if (depth <= room) return std::string(depth, ' ');
  return fmt::format("{:>{}} ", fmt::format("[{}]", depth), room);
}

// The narrowest at which a heading takes no more than its lines.
std::size_t heading_width(const std::string& heading) {
  std::size_t width = 1;
  std::istringstream words(heading);
  for (std::string word; words >> word;) width = std::max(width, display_width(word));
  while (wrap(heading, width).size() > heading_lines) ++width;
  return width;
}

class Layout {
 public:
  Layout(const Table& table, std::size_t width) : table_(table), width_(width) {
    for (const Row& row : table.rows) deepest_ = std::max<std::size_t>(deepest_, row.depth);
    for (const Column& column : table.columns) {
      if (column.show != Show::on_request) measure(column);
    }
    drop_columns();
    share_width();
  }

  void write(Output& output) const {
    write_headings(output);
    for (const Row& row : table_.rows) {
      write_line(output, [&](const FittedColumn& fitted) { return fitted_cell(fitted, row); });
    }
  }

  const std::vector<std::string>& dropped() const { return dropped_; }

 private:
  void measure(const Column& column) {
    const bool indented = !column.numeric() && std::ranges::none_of(columns_, &FittedColumn::indented);
    std::size_t natural = 0;
    bool is_used = false;
    for (const Row& row : table_.rows) {
      const Value value = column.value(row.index);
      const std::string text = cell_text(value, column.unit);
      is_used = is_used || (!text.empty() && (value.known() || column.show == Show::always));
      const std::size_t indent = indented ? 2 * std::size_t{row.depth} : 0;
      natural = std::max(natural, indent + display_width(text));
    }
    if (!is_used) return;
    // The indentation of a deep tree gets room of its own.
    natural = std::min(natural, widest_name + (indented ? std::min(2 * deepest_, widest_name) : 0));
    natural = std::max(natural, heading_width(printable(column.heading())));
    // What a column asks for before others are dropped for it.
    const std::size_t for_depth = column.show == Show::label ? width_ / 5 : std::min(deepest_, width_ / 5);
    const std::size_t share = column.unit == Unit::name ? width_ * 4 / 10 + for_depth : width_ * 3 / 10;
    const std::size_t asked = column.numeric() ? natural : std::min(natural, std::max(share, narrowest_text));
    columns_.push_back({&column, indented, natural, asked});
  }

  std::size_t total_width() const {
    std::size_t total = 0;
    for (const FittedColumn& fitted : columns_) total += (total == 0 ? 0 : column_gap) + fitted.width;
    return total;
  }

  void drop_columns() {
    for (std::size_t i = columns_.size(); i-- > 0 && total_width() > width_;) {
      const Show show = columns_[i].column->show;
      if (show != Show::if_room && show != Show::label_if_room) continue;
      dropped_.insert(dropped_.begin(), columns_[i].column->full_key());
      columns_.erase(columns_.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }

  // Text columns give up what is still too much, the widest first, or take what is left over.
  void share_width() {
    const auto spare = [](const FittedColumn& fitted) { return fitted.column->numeric() ? 0 : fitted.width; };
    while (total_width() > width_) {
      FittedColumn& widest = *std::ranges::max_element(columns_, {}, spare);
      if (spare(widest) <= narrowest_text) return;
      --widest.width;
    }
    for (FittedColumn& fitted : columns_) {
      fitted.width = std::min(fitted.natural, fitted.width + (width_ - total_width()));
    }
  }

  std::string fitted_cell(const FittedColumn& fitted, const Row& row) const {
    const Column& column = *fitted.column;
    const std::string text = cell_text(column.value(row.index), column.unit);
    const std::string indent = fitted.indented ? indentation(row.depth, deepest_, fitted.width) : "";
    const std::size_t room = fitted.width - std::min(fitted.width, indent.size());
    if (column.unit == Unit::name || column.key == "module") return indent + shorten_name(text, room);
    return indent + (column.unit == Unit::text ? elide(text, room) : cut_end(text, room));
  }

  void write_line(Output& output, const auto& cell) const {
    std::string line;
    for (const FittedColumn& fitted : columns_) {
      const std::string text = cell(fitted);
      const std::string padding(fitted.width - std::min(fitted.width, display_width(text)), ' ');
      line += fitted.column->numeric() ? padding + text : text + padding;
      line.append(column_gap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    output.write(line + '\n');
  }

  void write_headings(Output& output) const {
    const auto lines_of = [](const FittedColumn& fitted) {
      return wrap(printable(fitted.column->heading()), fitted.width);
    };
    std::size_t height = 0;
    for (const FittedColumn& fitted : columns_) height = std::max(height, lines_of(fitted).size());
    for (std::size_t left = height; left > 0; --left) {
      write_line(output, [&](const FittedColumn& fitted) {
        const std::vector<std::string> lines = lines_of(fitted);
        return left <= lines.size() ? lines[lines.size() - left] : "";
      });
    }
    write_line(output, [](const FittedColumn& fitted) { return std::string(fitted.width, '-'); });
  }

  const Table& table_;
  std::size_t width_;
  std::size_t deepest_ = 0;
  std::vector<FittedColumn> columns_;
  std::vector<std::string> dropped_;
};

std::string dropped_note(std::span<const std::string> keys) {
  const std::size_t named = keys.size() > 3 ? 2 : keys.size();
  return fmt::format("Columns that don't fit: {}{}. Choose with --columns, or raise --width.",
                     fmt::join(keys.first(named), ", "),
                     named < keys.size() ? fmt::format(" and {} more", keys.size() - named) : "");
}

void write_record(Output& output, const Table& record, std::size_t width) {
  std::vector<std::pair<std::string, std::string>> lines;
  std::size_t widest = 0;
  for (const Column& column : record.columns) {
    std::string text = cell_text(column.value(0), column.unit);
    if (column.show == Show::on_request || text.empty()) continue;
    lines.emplace_back(printable(column.heading()), std::move(text));
    widest = std::max(widest, display_width(lines.back().first));
  }
  for (const auto& [name, text] : lines) {
    write_paragraph(output, name + std::string(widest - display_width(name) + column_gap, ' '), text, width);
  }
}

}  // namespace

std::size_t terminal_width(int descriptor) {
  const char* columns = std::getenv("COLUMNS");
  if (const long set = columns != nullptr ? std::strtol(columns, nullptr, 10) : 0; set > 0) {
    return std::min<std::size_t>(set, unlimited_width);
  }
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : unlimited_width;
}

std::string cell_text(const Value& value, Unit unit) {
  if (value.as<Unknown>() != nullptr) return "?";
  if (const auto* flag = value.as<bool>()) return *flag ? "yes" : "no";
  if (const auto* words = value.as<Words>(); words != nullptr && unit != Unit::command) {
    return printable(fmt::format("{}", fmt::join(*words, ", ")));
  }
  if (const auto* members = value.as<Members>(); members != nullptr && unit == Unit::shares) {
    std::string text;
    for (const auto& [name, share] : *members) {
      text += fmt::format("{}{} {:.1f}%", text.empty() ? "" : ", ", name, share.number().value_or(0));
    }
    return printable(text);
  }
  const std::optional<double> number = value.number();
  if (!number) return printable(plain_text(value));
  switch (unit) {
    case Unit::count:
    case Unit::microseconds:
      return (*number < 0 ? "-" : "") +
             with_commas(static_cast<std::uint64_t>(std::round(std::abs(*number))));
    case Unit::percent:
    case Unit::ratio:
      return fmt::format("{:.2f}", *number);
    case Unit::seconds:
      return fmt::format("{:.3f}", *number);
    case Unit::bytes:
      return bytes_text(*number);
    default:
      return plain_text(value);
  }
}

void write_paragraph(Output& output, std::string_view lead, std::string_view text, std::size_t width) {
  const std::size_t indent = display_width(lead);
  const std::size_t room = std::max(width, indent + narrowest_text) - indent;
  std::string start(lead);
  for (const std::string& line : wrap(printable(text), room)) {
    output.print("{}{}\n", start, line);
    start.assign(indent, ' ');
  }
}

void write_text(Output& output, const Table& table, std::size_t width, bool name_dropped) {
  write_paragraph(output, "", table.title, width);
  if (table.is_record) {
    write_record(output, table, width);
  } else if (!table.rows.empty()) {
    const Layout layout(table, width);
    layout.write(output);
    if (name_dropped && !layout.dropped().empty()) {
      write_paragraph(output, "", dropped_note(layout.dropped()), width);
    }
  }
  for (const std::string& note : table.notes) write_paragraph(output, "", note, width);
}

}  // namespace ov::report
