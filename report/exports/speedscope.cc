#include "report/exports/exports.h"
#include "report/json.h"
#include "report/views/text_views.h"

namespace ov::report {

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
  json.begin_object();
  json.key("type").value("sampled");
  json.key("name").value(headline(model));
  json.key("unit").value("microseconds");
  json.key("startValue").value(0);
  json.key("endValue").value(model.total);
  std::vector<analysis::Micros> weights;
  json.key("samples").begin_array();
  for_each_stack(model.tree, [&](std::uint32_t node, std::span<const std::uint32_t> frames) {
    if (model.tree.nodes[node].self == 0) return;
    weights.push_back(model.tree.nodes[node].self);
    json.value(Numbers(frames.begin(), frames.end()));
  });
  json.end();
  json.key("weights").begin_array();
  for (const analysis::Micros weight : weights) json.value(weight);
  json.end();
  json.end();
  json.end();
  json.end();
}

}  // namespace ov::report
