#include "symbols/describe.h"

#include "symbols/linked_libraries.h"
#include "symbols/loop_summary.h"
#include "symbols/loops/hot_loops.h"
#include "symbols/string_table.h"

namespace ov::symbols {
namespace {

// Gives a node of a tree its row in the output, after adding those of its ancestors that have none yet.
template <class Parent, class Add>
std::uint32_t row_with_ancestors(std::uint32_t node, std::vector<std::uint32_t>& rows, Parent parent,
                                 Add add) {
  std::vector<std::uint32_t> missing;
  for (; node != none && rows[node] == none; node = parent(node)) missing.push_back(node);
  std::uint32_t row = node == none ? none : rows[node];
  for (auto each = missing.rbegin(); each != missing.rend(); ++each) row = rows[*each] = add(*each, row);
  return row;
}

class Describer {
 public:
  Describer(Binary& binary, profile::ModuleNames& names, ModelRequest* models)
      : binary_(binary), names_(names), models_(models) {}

  void add_function(const Part& function, const std::vector<profile::Site*>& sites) {
    const Address start = function.range.start;
    CompileUnit* unit = binary_.unit_at(start);
    const auto [name, kind, declaration] = binary_.identify(function);
    for (profile::Site* site : sites) site->function = names_.functions.size();
    names_.functions.push_back(
        {start, name, kind, file_row(declaration.file), declaration.line,
         unit == nullptr || unit->producer().empty() ? none : producers_.add(unit->producer())});

    std::optional<InlineTree> inlines;
    if (unit != nullptr) add_lines(inlines.emplace(*unit, unit->function_at(start)), sites);
    const ControlFlow flow(binary_.functions(), function);
    add_loops(flow, inlines ? &*inlines : nullptr, sites);
    if (models_ != nullptr)
      models_->consider(binary_.functions(), function, flow, inlines ? &*inlines : nullptr, sites);
  }

  void finish() {
    names_.files = files_.strings();
    names_.producers = producers_.strings();
  }

 private:
  std::uint32_t file_row(const std::string* path) { return path == nullptr ? none : files_.add(*path); }

  void add_lines(InlineTree& inlines, const std::vector<profile::Site*>& sites) {
    std::vector<std::uint32_t> rows(inlines.size(), none);
    const auto parent = [&](std::uint32_t call) { return inlines.parent(call); };
    const auto add = [&](std::uint32_t call, std::uint32_t parent_row) {
      const SourceLine location = inlines.call_site(call);
      const std::string name = inlines.name(call);
      names_.inlined_calls.push_back(
          {parent_row, name.empty() ? "[inlined]" : name, file_row(location.file), location.line});
      return names_.inlined_calls.size() - 1;
    };
    for (profile::Site* site : sites) {
      const SourceLine location = inlines.unit().line_at(site->address);
      site->file = file_row(location.file);
      site->line = location.line;
      site->inlined = row_with_ancestors(inlines.frame_at(site->address), rows, parent, add);
    }
  }

  void add_loops(const ControlFlow& flow, InlineTree* inlines, const std::vector<profile::Site*>& sites) {
    const std::vector<LoopForest::Loop>& loops = flow.forest().loops;
    LoopSummaries summaries(flow, inlines);
    std::vector<std::uint32_t> rows(loops.size(), none);
    const auto parent = [&](std::uint32_t loop) { return loops[loop].parent; };
    const auto add = [&](std::uint32_t loop, std::uint32_t parent_row) {
      const LoopSummary summary = summaries.of(loop);
      names_.loops.push_back({.function = sites.front()->function,
                              .parent = parent_row,
                              .number = loop,
                              .header = flow.header_address(loop),
                              .has_children = loops[loop].end > loop + 1,
                              .file = file_row(summary.file),
                              .first_line = summary.first_line,
                              .last_line = summary.last_line,
                              .scalar_instructions = summary.scalar_instructions,
                              .vector_instructions = summary.vector_instructions,
                              .vector_bits = summary.vector_bits});
      return names_.loops.size() - 1;
    };
    for (profile::Site* site : sites)
      site->loop = row_with_ancestors(flow.loop_at(site->address), rows, parent, add);
  }

  Binary& binary_;
  profile::ModuleNames& names_;
  ModelRequest* models_;
  StringTable files_;
  StringTable producers_;
};

}  // namespace

void describe(Binary& binary, const std::vector<Address>& addresses, profile::ModuleNames& names,
              ModelRequest* models) {
  struct Sampled {
    Part function;
    std::vector<profile::Site*> sites;
  };
  std::map<Address, Sampled> by_start;
  names.sites.reserve(addresses.size());
  Part part;
  Sampled* sampled = nullptr;
  for (const Address address : addresses) {
    const Part here = binary.functions().part_at(address);
    if (sampled == nullptr || here.range != part.range) {
      part = here;
      const Part function = binary.functions().owner(part);
      sampled = &by_start.try_emplace(function.range.start, Sampled{function}).first->second;
    }
    sampled->sites.push_back(&names.sites.emplace_back(profile::Site{address}));
  }

  Describer describer(binary, names, models);
  for (const auto& [start, each] : by_start) describer.add_function(each.function, each.sites);
  describer.finish();
  names.linked_libraries = find_linked_libraries(binary.functions().symbols());
}

}  // namespace ov::symbols
