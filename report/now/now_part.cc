#include <fmt/format.h>

#include "report/findings/wording.h"
#include "report/html/parts.h"
#include "report/now/now_view.h"
#include "report/strings.h"

namespace ov::report::html {

void write_now(JsonWriter& json, const analysis::Model& model, Omissions& omissions) {
  constexpr std::size_t most_groups = 300;
  Table table = now_table(model);
  cut_to_budget(table, most_groups, "now", omissions);
  Words hang;
  if (model.now.stall) {
    const Wording words = word(model, analysis::Hang{});
    hang = {words.title, words.evidence, words.advice};
  }
  write_array(json, "hang", hang, printable);
  write_objects(json, "groups", table.rows, [&](const Row& row) {
    const GroupText text = text_of(model, model.now.groups[row.index]);
    json.key("heading").value(printable(text.heading));
    json.key("stack").value(printable(text.stack));
    json.key("sites").value(printable(text.sites));
    write_array(json, "waits", text.waits, printable);
  });
  write_array(json, "notes", table.notes, printable);
}

}  // namespace ov::report::html
