// A loaded module's exported symbols, looked up from the handler.
//
// Another thread may unload the module meanwhile, so it is read through the kernel.
#pragma once

#include <cstdint>
#include <string_view>

#include "sampler/unwind/link_maps.h"

namespace ov::sampler::python {

class Exports {
 public:
  explicit Exports(const ElfImage& image);

  // The address in the file of a symbol that the module defines, or 0.
  std::uint64_t find(std::string_view name) const;

 private:
  std::uint64_t find_by_gnu_hash(std::string_view name) const;
  std::uint64_t find_by_old_hash(std::string_view name) const;
  std::uint64_t value_if_named(std::uint32_t symbol, std::string_view name) const;

  std::uint64_t symbols_ = 0, strings_ = 0, gnu_hash_ = 0, old_hash_ = 0;
};

}  // namespace ov::sampler::python
