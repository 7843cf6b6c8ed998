#include "report/exports/exports.h"
#include "report/json.h"
#include "report/views/text_views.h"

namespace ov::report {
namespace {

// `weight(node)` gives a node's own amount.
void write_speedscope_profile(JsonWriter& json, const analysis::Tree& tree, const std::string& name,
                              std::string_view unit, std::uint64_t total, const auto& weight) {
  json.begin_object();
  json.key("type").value("sampled");
  json.key("name").value(name);
  json.key("unit").value(unit);
  json.key("startValue").value(0);
  json.key("endValue").value(total);
  std::vector<std::uint64_t> weights;
  json.key("samples").begin_array();
  for_each_stack(tree, [&](std::uint32_t node, std::span<const std::uint32_t> frames) {
    if (weight(node) == 0) return;
    weights.push_back(weight(node));
    json.value(Numbers(frames.begin(), frames.end()));
  });
  json.end();
  json.key("weights").begin_array();
  for (const std::uint64_t each : weights) json.value(each);
  json.end();
  json.end();
}

}  // namespace

void write_speedscope(Output& output, const analysis::Model& model) {
  JsonWriter json(output);
  json.begin_object();
  json.key("$schema").value("https://www.speedscope.app/file-format-schema.json");
  json.key("exporter").value("ovcollect");
  json.key("name").value(model.run.name);

  json.key("shared").begin_object();
  json.key("frames").begin_array();
  for (const analysis::Frame& frame : model.tree.frames) {
    Members members{{"name", frame.name}};
    if (const auto* function = own_function(model, frame);
        function != nullptr && function->file != analysis::none) {
      members.insert(members.end(), {{"file", model.files[function->file]}, {"line", function->line}});
    }
    json.value(members);
  }
  json.end();
  json.end();

  json.key("profiles").begin_array();
  write_speedscope_profile(json, model.tree, headline(model), "microseconds", model.total,
                           [&](std::uint32_t node) { return model.tree.nodes[node].self; });
  for (const std::size_t i : measured_metrics(model)) {
    write_speedscope_profile(json, model.tree, model.metrics[i].name, is_in_bytes(i) ? "bytes" : "none",
                             model.metrics[i].total.value_or(0),
                             [&](std::uint32_t node) { return model.tree.amounts[i][node]; });
  }
  json.end();
  json.end();
}

}  // namespace ov::report
