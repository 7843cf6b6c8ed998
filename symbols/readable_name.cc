#include "symbols/readable_name.h"

#define HAVE_DECL_BASENAME 1  // Else libiberty declares one that clashes with glibc's.
#include <demangle.h>

#include <algorithm>
#include <charconv>
#include <csetjmp>
#include <cstdlib>
#include <memory>

namespace ov::symbols {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view decimal_digits = "0123456789";

bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}

std::uint32_t leading_number(std::string_view text) {
  std::uint32_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::uint32_t trailing_number(std::string_view text) {
  return leading_number(text.substr(text.find_last_not_of(decimal_digits) + 1));
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != npos; at += to.size())
    text.replace(at, from.size(), to);
}

// The demangler keeps its tables on the stack, at some 100 bytes for each character.
constexpr std::size_t max_mangled_bytes = 4096;
// A symbol can refer to its own parts, so each level of an expression template can double the name.
constexpr std::size_t max_demangled_bytes = 16384;

// The demangler allocates nothing, so it is safe to jump out of.
bool demangle_into(const char* symbol, std::string& name) {
  struct Output {
    std::string& name;
    std::jmp_buf full;
  } output{name};
  const auto append = [](const char* text, std::size_t size, void* opaque) {
    Output& into = *static_cast<Output*>(opaque);
    if (into.name.append(text, size).size() > max_demangled_bytes) std::longjmp(into.full, 1);
  };
  if (setjmp(output.full) != 0) {
    name += "...";
    return true;
  }
  constexpr int options = DMGL_PARAMS | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;
  return cplus_demangle_v3_callback(symbol, options, append, &output) != 0;
}

std::string demangled(const std::string& symbol) {
  std::string name;
  if (symbol.size() > max_mangled_bytes || !demangle_into(symbol.c_str(), name)) return symbol;
  replace_all(name, "[abi:cxx11]", "");
  replace_all(name, "std::__cxx11::", "std::");
  replace_all(name, "std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string");
  return name;
}

// Empty unless it is a Rust symbol. The older kind looks like C++, ends in a hash, and can hold dots.
std::string rust_name(std::string_view symbol) {
  const std::string whole(symbol.substr(0, symbol.find(".llvm.")));
  if (whole.size() > max_mangled_bytes || !(whole.starts_with("_R") || whole.starts_with("_ZN"))) return {};
  const std::unique_ptr<char, decltype(&std::free)> name(rust_demangle(whole.c_str(), 0), std::free);
  return name ? std::string(name.get()).substr(0, max_demangled_bytes) : "";
}

// flang writes each scope in lower case after a capital that says what it is: _QMgridFsolvePstep.
std::string flang_name(std::string_view scopes) {
  std::string name;
  for (const char c : scopes) {
    if (!is_upper(c)) {
      name += c;
    } else if (!name.empty()) {
      name += "::";
    }
  }
  return name;
}

// Fortran compilers write an external procedure in lower case, and add one underscore.
bool looks_like_fortran(std::string_view symbol) {
  return symbol.size() > 1 && symbol.front() != '_' && symbol.ends_with('_') && !symbol.ends_with("__") &&
         (std::ranges::none_of(symbol, is_upper) || symbol.find("_IP_") != npos);
}

// gfortran puts the body of a procedure with ENTRY statements into `master.0.solve_`.
std::string_view without_master_prefix(std::string_view symbol) {
  constexpr std::string_view prefix = "master.";
  const std::size_t dot = symbol.find_first_not_of(decimal_digits, prefix.size());
  if (!symbol.starts_with(prefix) || dot == npos || dot == prefix.size() || symbol[dot] != '.') return symbol;
  const std::string_view rest = symbol.substr(dot + 1);
  return looks_like_fortran(rest.substr(0, rest.find('.'))) ? rest : symbol;
}

// Intel's compilers: L_solve__42__par_loop0_2_0.
std::optional<OutlinedSymbol> parse_intel_outlined(std::string_view symbol) {
  const std::size_t mark = std::min(symbol.find("__par_"), symbol.find("__task"));
  if (!symbol.starts_with("L_") || mark == npos) return std::nullopt;
  const std::string_view head = symbol.substr(0, mark);
  const std::size_t line = head.find_last_not_of(decimal_digits);
  if (line <= 2 || line + 1 == head.size() || head[line] != '_') return std::nullopt;
  return OutlinedSymbol{head.substr(2, line - 2), trailing_number(head), 0, symbol[mark + 2] == 't'};
}

// NVIDIA's compilers and classic flang: __nv_solve__F1L42_1.
std::optional<OutlinedSymbol> parse_nvidia_outlined(std::string_view symbol) {
  const std::size_t mark = symbol.rfind("_F");
  if (!symbol.starts_with("__nv_") || mark == npos || mark <= 5) return std::nullopt;
  const std::size_t line = symbol.find_first_not_of(decimal_digits, mark + 2);
  if (line == npos || symbol[line] != 'L') return std::nullopt;
  return OutlinedSymbol{symbol.substr(5, mark - 5), leading_number(symbol.substr(line + 1))};
}

}  // namespace

std::string readable_name(std::string_view symbol, Language language) {
  if (std::string name = rust_name(symbol); !name.empty()) return name;
  if (language == Language::go && !symbol.starts_with("_Z")) {
    // The assembly version of a function.
    return std::string(symbol.ends_with(".abi0") ? symbol.substr(0, symbol.size() - 5) : symbol);
  }
  if (symbol.starts_with("__GI_") && symbol.size() > 5)
    symbol.remove_prefix(5);  // glibc's alias for its own calls.
  // clang's own helpers, such as .omp.reduction.reduction_func.2.
  if (const std::size_t last = symbol.find_last_not_of(".0123456789");
      symbol.starts_with('.') && last != npos)
    return std::string(symbol.substr(0, last + 1));
  symbol = without_master_prefix(symbol);
  // In the other languages a dot starts a compiler's suffix, except in gfortran's submodules.
  const std::size_t module_end = symbol.starts_with("__") ? symbol.find("_MOD_", 2) : npos;
  std::string name(symbol.substr(0, symbol.find('.', module_end == npos ? 1 : module_end)));

  if (name.starts_with("_Z")) return demangled(name);
  if (language == Language::c) return name;
  if (module_end != npos) {
    name.replace(module_end, 5, "::").erase(0, 2);
    replace_all(name, ".", "::");
  } else if (name.starts_with("_QM") || name.starts_with("_QP") || name.starts_with("_QF")) {
    name = flang_name(std::string_view(name).substr(2));
  } else if (looks_like_fortran(name)) {
    name.pop_back();
    if (language != Language::gnu) replace_all(name, "_mp_", "::");
    replace_all(name, "_IP_", "::");
  }
  return name.empty() ? std::string(symbol) : name;
}

std::optional<std::string_view> cold_part_owner(std::string_view symbol) {
  const std::size_t mark = symbol.rfind(".cold");
  if (mark == npos || symbol.find_first_not_of(".0123456789", mark + 5) != npos) return std::nullopt;
  return symbol.substr(0, mark);
}

std::optional<OutlinedSymbol> parse_outlined(std::string_view symbol) {
  // gcc, clang (three), flang, and Intel's compilers that are built on LLVM.
  for (const std::string_view mark :
       {"._omp_fn.", ".omp_outlined", ".omp_task_entry", ".omp_par", ".DIR.OMP."}) {
    const std::size_t at = symbol.find(mark);
    if (at == npos) continue;
    const std::string_view rest = symbol.substr(at + mark.size());
    return OutlinedSymbol{
        .parent = symbol.substr(0, at),
        .number = leading_number(rest.substr(std::min(rest.find_first_of(decimal_digits), rest.size()))),
        .task = mark == ".omp_task_entry" || rest.starts_with("TASK")};
  }
  const std::optional<OutlinedSymbol> intel = parse_intel_outlined(symbol);
  return intel ? intel : parse_nvidia_outlined(symbol);
}

std::string outlined_name(const std::string& parent, const OutlinedSymbol& outlined) {
  return parent + (outlined.task ? " [OpenMP task " : " [OpenMP ") +
         (outlined.line != 0 ? "line " + std::to_string(outlined.line)
                             : '#' + std::to_string(outlined.number)) +
         ']';
}

}  // namespace ov::symbols
