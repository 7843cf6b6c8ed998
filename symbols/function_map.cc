#include "symbols/function_map.h"

#include <algorithm>

#include "symbols/readable_name.h"

namespace ov::symbols {
namespace {

bool holds_stubs(const Section& section) {
  return section.name.starts_with(".plt") || section.name == ".iplt";
}

// Functions of other modules, whose code we can't look at.
bool is_known_not_to_return(std::string_view symbol) {
  constexpr std::string_view names[] = {"abort",
                                        "exit",
                                        "_exit",
                                        "_Exit",
                                        "quick_exit",
                                        "pthread_exit",
                                        "err",
                                        "errx",
                                        "longjmp",
                                        "_longjmp",
                                        "siglongjmp",
                                        "__longjmp_chk",
                                        "__assert_fail",
                                        "__stack_chk_fail",
                                        "__chk_fail",
                                        "_Unwind_Resume",
                                        "__cxa_throw",
                                        "__cxa_rethrow",
                                        "__cxa_bad_cast",
                                        "__cxa_bad_typeid",
                                        "__cxa_call_unexpected",
                                        "__cxa_throw_bad_array_new_length",
                                        "_ZSt9terminatev",
                                        "_Py_FatalErrorFunc"};
  constexpr std::string_view prefixes[] = {
      "_gfortran_stop_", "_gfortran_error_stop_",   "_gfortran_runtime_error",    "_gfortran_os_error",
      "_FortranAStop",   "_ZSt17rethrow_exception", "_ZSt21__glibcxx_assert_fail"};
  return std::ranges::find(names, symbol) != std::end(names) ||
         std::ranges::any_of(prefixes, [&](std::string_view prefix) { return symbol.starts_with(prefix); }) ||
         (symbol.starts_with("_ZSt") && symbol.find("__throw_") == 6);
}

}  // namespace

FunctionMap::FunctionMap(const ElfFile& file, std::initializer_list<const ElfFile*> symbol_files)
    : file_(file), architecture_(Architecture::of(file)), symbols_(symbol_files), unwind_(file) {}

Part FunctionMap::part_at(Address address) {
  const auto named = [](const Symbol& symbol, Range range) {
    return Part{range, symbol.name, symbol.object, cold_part_owner(symbol.name).has_value()};
  };
  if (const std::optional<Symbol> symbol = symbols_.covering(address)) return named(*symbol, symbol->range);

  const Section* section = file_.code_section_at(address);
  if (section != nullptr && holds_stubs(*section) && architecture_ != nullptr) {
    const Stub stub = architecture_->stub_at(file_, *section, address);
    return {.range = stub.range, .symbol = import_at(stub.slot).symbol, .stub = true, .slot = stub.slot};
  }

  const std::optional<Symbol> before = symbols_.preceding(address);
  const std::optional<UnwindEntry> entry = unwind_.preceding(address);
  if (entry && entry->range.contains(address)) {
    // A symbol with no size names the entry that it starts.
    if (before && before->range == Range{entry->range.start, entry->range.start})
      return named(*before, entry->range);
    return {.range = entry->range, .cold = entry->continues_frame};
  }
  if (section == nullptr) return {{address, std::max(address, address + 1)}};

  // Nothing describes this code, so it is taken as one piece, from one known function to the next.
  Range gap = section->range();
  gap.end = std::min({gap.end, symbols_.next_start(address), unwind_.next_start(address)});
  if (entry && entry->range.end <= address) gap.start = std::max(gap.start, entry->range.end);
  if (before && before->range.end <= address) gap.start = std::max(gap.start, before->range.end);
  return before && before->range == Range{gap.start, gap.start} ? named(*before, gap) : Part{gap};
}

Part FunctionMap::owner(const Part& part) {
  if (!part.cold) return part;
  if (const auto name = cold_part_owner(part.symbol)) {
    const std::optional<Symbol> function = symbols_.named(*name, part.object);
    return function ? part_at(function->range.start) : part;
  }
  // With no symbol to go by, it belongs to the function into whose middle it jumps back.
  std::vector<Instruction> instructions;
  if (architecture_ != nullptr) architecture_->decode_range(file_, part.range, instructions);
  for (const Instruction& instruction : instructions) {
    if (!instruction.jumps() || part.range.contains(instruction.target)) continue;
    const Part other = part_at(instruction.target);
    if (!other.cold && !other.stub && other.range.start != instruction.target) return other;
  }
  return part;
}

std::optional<Address> FunctionMap::nearby_reference(const Part& function) {
  // Compilers put an outlined body near the function that it came from, and mostly after it.
  constexpr std::uint64_t bytes_before = 1 << 18;
  constexpr std::uint64_t bytes_after = 1 << 18;
  const Section* section = file_.code_section_at(function.range.start);
  if (architecture_ == nullptr || section == nullptr) return std::nullopt;
  const Address start = function.range.start;
  const Address from = start - std::min(bytes_before, start - section->header.sh_addr);
  for (const Range range :
       {Range{from, start}, Range{function.range.end, function.range.end + bytes_after}}) {
    const Bytes code = slice(file_.at(range.start), 0, range.size());
    if (const auto found = architecture_->find_reference(code, range.start, start)) return found;
  }
  return std::nullopt;
}

// The first of libgomp's calls that takes a body, after the place where the body's address is taken, tells.
bool FunctionMap::is_gomp_task(const Part& body) {
  import_at(0);
  const auto makes_task = [](std::string_view name) {
    return name == "GOMP_task" || name.starts_with("GOMP_taskloop");
  };
  if (!imports_ ||
      std::ranges::none_of(*imports_, [&](const auto& each) { return makes_task(each.second.symbol); }))
    return false;
  const std::optional<Address> reference = nearby_reference(body);
  std::vector<Instruction> instructions;
  if (reference) architecture_->decode_range(file_, part_at(*reference).range, instructions);
  for (const Instruction& instruction : instructions) {
    if (instruction.address < reference || instruction.target == 0) continue;
    const std::string_view callee = instruction.flow == Flow::call_through_slot
                                        ? import_at(instruction.target).symbol
                                        : part_at(instruction.target).symbol;
    if (makes_task(callee)) return true;
    if (callee.starts_with("GOMP_parallel") || callee.starts_with("GOMP_teams") ||
        callee.starts_with("GOMP_target"))
      break;
  }
  return false;
}

FunctionMap::Import FunctionMap::import_at(Address slot) {
  if (!imports_) {
    imports_.emplace();
    for (const Section& section : file_.sections()) {
      if (section.header.sh_type == SHT_RELA && (section.header.sh_flags & SHF_ALLOC) != 0)
        read_imports(section);
    }
  }
  const auto found = imports_->find(slot);
  return found == imports_->end() ? Import{} : found->second;
}

void FunctionMap::read_imports(const Section& relocations) {
  const std::vector<Section>& sections = file_.sections();
  const auto linked = [&](const Section& section) -> const Section& {
    return sections[section.header.sh_link < sections.size() ? section.header.sh_link : 0];
  };
  const Bytes symbols = file_.contents(linked(relocations));
  const Bytes names = file_.contents(linked(linked(relocations)));
  const Bytes rows = file_.contents(relocations);
  for (std::size_t offset = 0; offset < rows.size(); offset += sizeof(Elf64_Rela)) {
    const auto row = load<Elf64_Rela>(rows, offset);
    switch (ELF64_R_TYPE(row.r_info)) {
      case R_X86_64_JUMP_SLOT:
      case R_X86_64_GLOB_DAT:
      case R_AARCH64_JUMP_SLOT:
      case R_AARCH64_GLOB_DAT: {
        const auto symbol = load<Elf64_Sym>(symbols, ELF64_R_SYM(row.r_info) * sizeof(Elf64_Sym));
        const bool defined = symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
        (*imports_)[row.r_offset] = {c_string(slice(names, symbol.st_name)), defined ? symbol.st_value : 0};
        break;
      }
      case R_X86_64_IRELATIVE:
      case R_AARCH64_IRELATIVE:  // Its resolver bears the function's public name.
        if (const auto resolver = symbols_.covering(row.r_addend))
          (*imports_)[row.r_offset] = {resolver->name};
        break;
      default:
        break;
    }
  }
}

bool FunctionMap::returns(const Instruction& call) {
  if (call.target == 0) return true;
  const auto [known, is_new] = returns_.try_emplace(call.target, true);
  if (!is_new) return known->second;
  if (call.flow == Flow::call_through_slot) return known->second = import_returns(call.target);
  const Part callee = part_at(call.target);
  if (callee.stub) return known->second = import_returns(callee.slot);
  return known->second = callee.range.start != call.target || body_returns(callee);
}

bool FunctionMap::import_returns(Address slot) {
  const Import import = import_at(slot);
  return import.definition != 0 ? body_returns(part_at(import.definition))
                                : !is_known_not_to_return(import.symbol);
}

// Stops at the first way out, which most functions have early.
bool FunctionMap::body_returns(const Part& function) {
  if (is_known_not_to_return(function.symbol)) return false;
  const Bytes code = slice(file_.at(function.range.start), 0, function.range.size());
  Instruction instruction;
  for (std::size_t offset = 0; offset < code.size(); offset += instruction.length) {
    instruction = architecture_->decode(code.subspan(offset), function.range.start + offset);
    if (instruction.flow == Flow::leave || instruction.flow == Flow::indirect_jump) return true;
    if (instruction.jumps() && !function.range.contains(instruction.target) &&
        !part_at(instruction.target).cold) {
      return true;
    }
  }
  // Assembly can run on into the next function.
  return instruction.flow == Flow::next || instruction.flow == Flow::branch;
}

}  // namespace ov::symbols
