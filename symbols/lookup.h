// Symbols by name, and in ELF images that exist only in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ov::symbols {

class ElfFile;

// A file's symbols of any type, exported or not.
class SymbolLookup {
 public:
  explicit SymbolLookup(const std::string& path);
  ~SymbolLookup();

  // The address in the file of a symbol that it defines, or 0.
  std::uint64_t find(std::string_view name) const;
  // The address in the file of its first byte.
  std::uint64_t base() const;

 private:
  std::unique_ptr<ElfFile> file_;
};

struct ImageFunction {
  std::uint64_t address, size;
  std::string symbol;
};

// The functions of an image that a compiler made at run time, in which each section has its load address.
std::vector<ImageFunction> functions_in_image(std::vector<char> image);

}  // namespace ov::symbols
