#include "symbols/compile_unit.h"

#include <dwarf.h>

#include <filesystem>

namespace ov::symbols {
namespace {

const char* text_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text == nullptr ? "" : text;
}

Language unit_language(Dwarf_Die& unit, bool made_at_link) {
  const int language = dwarf_srclang(&unit);
  const bool is_c =
      language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11;
  // Link-time optimisation gives a mixed program one language.
  if (is_c && !made_at_link) return Language::c;
  return std::string_view(text_attribute(unit, DW_AT_producer)).starts_with("GNU ") ? Language::gnu
                                                                                    : Language::unknown;
}

}  // namespace

std::vector<Range> code_ranges(Dwarf_Die& die) {
  std::vector<Range> ranges;
  Dwarf_Addr base = 0;
  Range range;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &range.start, &range.end)) > 0;) {
    if (range.start > 1 && range.start < range.end) ranges.push_back(range);
  }
  return ranges;
}

CompileUnit::CompileUnit(Dwarf_Die die) : die_(die), entries_(die) {
  std::uint8_t type = 0;
  Dwarf_Die split;
  if (dwarf_cu_info(die.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr) == 0 &&
      type == DW_UT_skeleton && split.addr != nullptr) {
    entries_ = split;
  }
  producer_ = text_attribute(entries_, DW_AT_producer);
  made_at_link_ = std::string_view(text_attribute(entries_, DW_AT_name)) == "<artificial>";
  language_ = unit_language(entries_, made_at_link_);
  index_functions(false);
  if (dwarf_getsrclines(&die_, &rows_, &row_count_) != 0) row_count_ = 0;
}

void CompileUnit::add_function(Dwarf_Die& die, const char* module) {
  for (const Range range : code_ranges(die)) functions_.try_emplace(range.start, Extent{range.end, die});
  if (module != nullptr) fortran_modules_[die.addr] = module;
  // After link-time optimisation, entries only refer to the marked one. Elsewhere, following them is waste.
  if ((made_at_link_ ? dwarf_hasattr_integrate : dwarf_hasattr)(&die, DW_AT_main_subprogram) != 0)
    main_program_ = text_attribute(die, DW_AT_name);
}

// Most entries are inside functions and types, where few functions are: lambdas, Fortran's internal
// procedures and gcc's OpenMP bodies. They are searched only once one is missed.
void CompileUnit::index_functions(bool nested) {
  nested_indexed_ = nested;
  walk_entries<const char*>(entries_, nullptr,
                            [&](Dwarf_Die& die, const char* module) -> std::optional<const char*> {
                              switch (dwarf_tag(&die)) {
                                case DW_TAG_namespace:
                                  return module;
                                case DW_TAG_module:
                                  return text_attribute(die, DW_AT_name);
                                case DW_TAG_subprogram:
                                  add_function(die, module);
                                  [[fallthrough]];
                                case DW_TAG_lexical_block:
                                case DW_TAG_structure_type:
                                case DW_TAG_class_type:
                                case DW_TAG_union_type:
                                  return nested ? std::optional<const char*>(nullptr) : std::nullopt;
                                default:
                                  return std::nullopt;
                              }
                            });
}

std::optional<Dwarf_Die> CompileUnit::function_at(Address address) {
  for (;; index_functions(true)) {
    const auto after = functions_.upper_bound(address);
    if (after != functions_.begin() && address < std::prev(after)->second.end)
      return std::prev(after)->second.function;
    if (nested_indexed_) return std::nullopt;
  }
}

SourceLine CompileUnit::source_line(Dwarf_Die& unit, const char* file, std::uint64_t line) {
  if (file == nullptr || line == 0 || line > INT32_MAX) return {};
  const std::string*& path = path_of_[file];
  if (path == nullptr) {
    const std::string folder = text_attribute(unit, DW_AT_comp_dir);
    // With a relative build folder, as distributions have, libdw has put it in front already.
    const bool complete = !folder.starts_with('/') && std::string_view(file).starts_with(folder + '/');
    path = &*paths_.insert((std::filesystem::path(complete ? "" : folder) / file).lexically_normal()).first;
  }
  return {path, static_cast<std::uint32_t>(line)};
}

SourceLine CompileUnit::source_line(Dwarf_Line* row) {
  int line = 0;
  if (dwarf_lineno(row, &line) != 0) return {};
  SourceLine location = source_line(die_, dwarf_linesrc(row, nullptr, nullptr), line);
  dwarf_lineaddr(row, &location.since);
  return location;
}

SourceLine CompileUnit::source_line(Dwarf_Die& die, unsigned file_attribute, unsigned line_attribute) {
  Dwarf_Attribute attribute;
  Dwarf_Word line = 0;
  Dwarf_Word file = 0;
  Dwarf_Die unit;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr_integrate(&die, line_attribute, &attribute), &line) != 0 ||
      dwarf_formudata(dwarf_attr_integrate(&die, file_attribute, &attribute), &file) != 0 ||
      dwarf_cu_die(attribute.cu, &unit, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) == nullptr) {
    return {};
  }
  // The attribute may come from another unit, and then counts that unit's files, from that unit's folder.
  if (attribute.cu == entries_.cu) unit = die_;
  if (dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
  return source_line(dwarf_hasattr(&unit, DW_AT_comp_dir) != 0 ? unit : die_,
                     dwarf_filesrc(files, file, nullptr, nullptr), line);
}

SourceLine CompileUnit::line_at(Address address) {
  return source_line(dwarf_getsrc_die(&die_, address));
}

SourceLine CompileUnit::opening_line(Address start) {
  // libdw orders the rows by address, and at each address puts the end of a sequence first.
  const auto position = [&](std::size_t row) {
    Dwarf_Addr address = 0;
    bool ends = false;
    dwarf_lineaddr(dwarf_onesrcline(rows_, row), &address);
    dwarf_lineendsequence(dwarf_onesrcline(rows_, row), &ends);
    return std::pair(address, !ends);
  };
  const std::pair opening(start, true);
  const std::size_t first =
      count_leading(row_count_, [&](std::size_t row) { return position(row) < opening; });
  return first < row_count_ && position(first) == opening ? source_line(dwarf_onesrcline(rows_, first))
                                                          : SourceLine{};
}

SourceLine CompileUnit::declaration(Dwarf_Die& function) {
  return source_line(function, DW_AT_decl_file, DW_AT_decl_line);
}

SourceLine CompileUnit::call_site(Dwarf_Die& inlined_call) {
  return source_line(inlined_call, DW_AT_call_file, DW_AT_call_line);
}

std::string_view CompileUnit::symbol(Dwarf_Die& function) {
  for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    if (const std::string_view text = text_attribute(function, attribute); !text.empty()) return text;
  }
  return {};
}

std::string CompileUnit::name(Dwarf_Die& function) {
  const std::string_view linkage = symbol(function);
  const std::string plain = text_attribute(function, DW_AT_name);
  if (plain.empty() || (linkage != plain && !is_fortran_main(linkage)))
    return readable_name(linkage, language_);

  // A module's private procedures have no linkage name.
  Dwarf_Attribute attribute;
  Dwarf_Die origin = function;
  dwarf_formref_die(dwarf_attr(&function, DW_AT_abstract_origin, &attribute), &origin);
  const auto module = fortran_modules_.find(origin.addr);
  return module == fortran_modules_.end() ? plain : module->second + ("::" + plain);
}

}  // namespace ov::symbols
