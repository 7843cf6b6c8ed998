#include "symbols/binary.h"

#include <algorithm>
#include <sstream>

#include "symbols/folded_functions.h"
#include "symbols/inline_tree.h"

namespace ov::symbols {
namespace {

constexpr int max_construct_depth = 16;

bool is_debug_body(std::string_view symbol) {
  return symbol.find("_debug__") != std::string_view::npos;
}

bool has_dwarf(const ElfFile& file) {
  return file.section(".debug_info") != nullptr || file.section(".zdebug_info") != nullptr;
}

// Every profile has addresses in glibc, and many hosts have its debug files for valgrind's sake. Inflating
// them takes longer than all else for a short job, to give lines in sources that the user neither has nor can
// change.
bool is_part_of_glibc(std::string_view file_name) {
  constexpr std::string_view stems[] = {"libc",  "libm",  "libmvec", "libpthread",
                                        "libdl", "librt", "ld",      "ld64"};
  return file_name.starts_with("ld-linux") || std::ranges::any_of(stems, [&](std::string_view stem) {
           return file_name.starts_with(stem) && (file_name.substr(stem.size()).starts_with(".so") ||
                                                  file_name.substr(stem.size()).starts_with("-2."));
         });
}

std::unique_ptr<ElfFile> stripped_information(const ElfFile& file, const std::string& path,
                                              const Directories& directories) {
  if (has_dwarf(file)) return nullptr;
  std::unique_ptr<ElfFile> debug_file = find_debug_file(file, path, directories);
  return debug_file ? std::move(debug_file) : mini_debug_info(file);
}

}  // namespace

Binary::Binary(std::unique_ptr<ElfFile> file, const std::string& path, const Directories& directories)
    : file_name_(std::filesystem::path(path).filename()),
      file_(std::move(file)),
      debug_file_(stripped_information(*file_, path, directories)),
      functions_(*file_, {file_.get(), debug_file_.get()}) {
  ElfFile& described = debug_file_ ? *debug_file_ : *file_;
  if (has_dwarf(described) && !is_part_of_glibc(file_name_)) debug_info_.emplace(described, directories);
}

Binary::Identity Binary::identify(const Part& function) {
  using profile::FunctionKind;
  const Address start = function.range.start;
  if (function.stub) {
    return {(function.symbol.empty() ? name_by_address(start) : symbol_name(function.symbol, start)) + "@plt",
            FunctionKind::stub};
  }

  Identity identity;
  CompileUnit* unit = unit_at(start);
  std::optional<Dwarf_Die> entry = unit != nullptr ? unit->function_at(start) : std::nullopt;
  if (entry) identity.declaration = unit->declaration(*entry);
  if (unit != nullptr && identity.declaration.file == nullptr)
    identity.declaration = unit->opening_line(start);

  if (identity.name = name_if_folded(function); !identity.name.empty()) {
    if (parse_outlined(function.symbol)) identity.kind = FunctionKind::outlined;
  } else if (std::optional<OutlinedSymbol> outlined = parse_outlined(function.symbol)) {
    // Unoptimised, clang's body is a second function, which only its wrapper ties to the directive.
    const auto call = is_debug_body(function.symbol) ? functions_.nearby_reference(function) : std::nullopt;
    if (const Part wrapper = call ? functions_.part_at(*call) : function;
        !is_debug_body(wrapper.symbol) && call)
      return identify(wrapper);
    if (function.symbol.find("._omp_fn.") != std::string_view::npos)
      outlined->task = functions_.is_gomp_task(function);
    if (outlined->line == 0) outlined->line = identity.declaration.line;
    identity.name = outlined_name(outlined_parent(function), *outlined);
    identity.kind = FunctionKind::outlined;
  } else if (entry && (function.symbol.empty() || function.symbol == CompileUnit::symbol(*entry))) {
    identity.name = unit->name(*entry);
  } else {
    identity.name = symbol_name(function.symbol, start);
  }
  if (identity.name.empty()) return {name_by_address(start), FunctionKind::unnamed, identity.declaration};
  return identity;
}

// Empty for a function that shares its code with no other. glibc is full of aliases, and is never folded.
std::string Binary::name_if_folded(const Part& function) {
  const std::vector<std::string_view> symbols = functions_.symbols_of(function);
  if (symbols.size() < 2 || is_part_of_glibc(file_name_) || file_name_ == "[vdso]") return {};
  std::vector<std::string> names;
  for (const std::string_view symbol : symbols) {
    const std::optional<OutlinedSymbol> outlined = parse_outlined(symbol);
    const std::string_view plain = outlined ? outlined->parent : symbol;
    const std::string name =
        plain.empty() ? name_by_address(function.range.start) : symbol_name(plain, function.range.start);
    names.push_back(outlined ? outlined_name(name, *outlined) : name);
  }
  names = distinct_functions(names);
  return names.size() > 1 ? folded_name(names) : "";
}

std::string Binary::symbol_name(std::string_view symbol, Address start) {
  const CompileUnit* unit = unit_at(start);
  const bool has_go =
      file_->section(".note.go.buildid") != nullptr || file_->section(".gopclntab") != nullptr;
  if (has_go && (unit == nullptr || unit->language() != Language::c))
    return readable_name(symbol, Language::go);
  if (unit == nullptr) return readable_name(symbol);
  if (is_fortran_main(symbol) && !unit->main_program().empty()) return unit->main_program();
  return readable_name(symbol, unit->language());
}

std::string Binary::name_by_address(Address start) const {
  std::ostringstream name;
  name << file_name_ << "+0x" << std::hex << start;
  return name.str();
}

// Where the symbol does not say, the parent is the function that hands the body to the OpenMP runtime.
std::string Binary::outlined_parent(Part body) {
  const Address start = body.range.start;
  for (int depth = 0; depth < max_construct_depth && !body.symbol.empty(); ++depth) {
    const std::optional<OutlinedSymbol> outlined = parse_outlined(body.symbol);
    if (!outlined || !outlined->parent.empty())
      return symbol_name(outlined ? outlined->parent : body.symbol, start);
    const std::optional<Address> reference = functions_.nearby_reference(body);
    if (!reference) break;
    if (CompileUnit* unit = unit_at(*reference)) {
      InlineTree inlines(*unit, unit->function_at(*reference));
      if (const std::uint32_t call = inlines.frame_at(*reference); call != profile::none)
        return inlines.name(call);
    }
    body = functions_.part_at(*reference);
  }
  return name_by_address(start);
}

}  // namespace ov::symbols
