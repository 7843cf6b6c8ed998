#include "collector/python/interpreter.h"

#include "symbols/lookup.h"

namespace ov::collector {

void offer_unexported_python(const ProcessFolder& process, std::uint32_t executable_module,
                             SharedView& view) {
  sampler::python::SharedStatus& status = view.header().python;
  if (status.state != PythonState::none || process.path().empty()) return;
  const symbols::SymbolLookup file(process.path() + "exe");
  status.unexported =
      sampler::python::Symbols::look_up([&](std::string_view name) { return file.find(name); });
  if (status.unexported.any_version != 0) status.unexported_module = executable_module + 1;
}

profile::PythonStatus read_python_status(const SharedView& view) {
  const sampler::python::SharedStatus& status = view.header().python;
  if (!view.is_intact()) return {};
  return {std::min(status.state.load(), PythonState::unreadable), status.version};
}

}  // namespace ov::collector
