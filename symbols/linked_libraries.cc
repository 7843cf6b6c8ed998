#include "symbols/linked_libraries.h"

#include <cstring>

#include "profile/names.h"

namespace ov::symbols {

std::uint32_t find_linked_libraries(const SymbolTable& symbols) {
  using enum profile::LinkedLibrary;
  // Each is the start of a name. MKL has both BLAS and FFTW's interface.
  constexpr std::pair<std::string_view, profile::LinkedLibrary> markers[] = {
      {"xerbla", blas},    {"cblas_xerbla", blas},   {"bli_init", blas},        {"mkl_serv_", blas},
      {"mkl_serv_", fftw}, {"fftw_mkapiplan", fftw}, {"fftwf_mkapiplan", fftw}, {"opal_progress", open_mpi}};
  std::uint32_t found = 0;
  symbols.for_each_name([&](const char* name) {
    for (const auto& [start, library] : markers) {
      if (name[0] == start[0] && std::strncmp(name, start.data(), start.size()) == 0)
        found |= 1U << static_cast<unsigned>(library);
    }
  });
  return found;
}

}  // namespace ov::symbols
