#include "symbols/loops/function_model.h"

#include "symbols/loop_summary.h"

#include "base/source_paths.h"

namespace ov::symbols {

FunctionModel::FunctionModel(FunctionMap& functions, const Part& function, const ControlFlow& flow,
                             InlineTree* inlines, const std::set<Address>& sampled, unsigned sve_bytes)
    : machine(functions.file().machine()),
      symbol(function.symbol),
      body(functions, flow, function.range.start, sampled, sve_bytes),
      execution(body, sampled),
      induction(body, execution),
      solver(body, execution, induction) {
  std::set<std::uint32_t> loops;
  for (const Address address : sampled) {
    const FunctionBody::Point point = body.find(address);
    if (point.block == none) continue;
    loops.insert(body.forest.innermost[point.block]);
    if (body.at(point).work == Work::call) keep_call(functions, body.at(point).address);
  }
  loops.erase(none);
  for (const std::uint32_t block : body.order) {
    if (!loops.contains(body.forest.innermost[block])) continue;
    for (const Operation& operation : body.blocks[block].operations) {
      const Bytes bytes = slice(functions.file().at(operation.address), 0, operation.length);
      code[operation.address].assign(bytes.begin(), bytes.end());
      if (inlines != nullptr) lines[operation.address] = users_line(*inlines, operation.address);
      if (operation.work == Work::call) keep_call(functions, operation.address);
    }
  }
}

bool FunctionModel::is_too_large(const ControlFlow& flow, bool only_calls) {
  const std::size_t max_blocks = only_calls ? 600 : 2000, max_instructions = 30 * max_blocks;
  std::size_t instructions = 0;
  for (std::uint32_t node = 0; node < flow.graph().size(); ++node) instructions += flow.block(node).size();
  return flow.graph().size() > max_blocks || instructions > max_instructions;
}

void FunctionModel::keep_call(FunctionMap& functions, Address address) {
  const Instruction call = functions.architecture()->decode(functions.file().at(address), address);
  if (call.flow != Flow::call || call.target == 0) return;
  const Part callee = functions.part_at(call.target);
  callee_symbols[address] = callee.symbol;
  if (!callee.stub) callee_addresses[address] = call.target;
}

FunctionModel::Line FunctionModel::users_line(InlineTree& inlines, Address address) {
  SourceLine line = inlines.unit().line_at(address);
  for (std::uint32_t frame = inlines.frame_at(address);
       frame != none && (line.file == nullptr || is_system_header(*line.file));
       frame = inlines.parent(frame)) {
    line = inlines.call_site(frame);
  }
  if (line.file == nullptr) return {};
  return {&*files.insert(*line.file).first, line.line};
}

}  // namespace ov::symbols
