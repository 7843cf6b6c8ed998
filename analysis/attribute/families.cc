#include "analysis/attribute/families.h"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

namespace ov::analysis {
namespace {

// Patterns are separated by spaces. Each matches a whole name, but may start or end with '*'.
struct CodeClassRule {
  CodeClass code_class;
  std::string_view patterns;
  std::optional<profile::LinkedLibrary> needs;  // It applies only where this library is linked in.
};

bool matches_one(std::string_view name, std::string_view pattern) {
  const bool any_start = pattern.starts_with('*');
  const bool any_end = pattern.ends_with('*');
  const std::string_view core = pattern.substr(any_start, pattern.size() - any_start - any_end);
  if (any_start) return any_end ? name.find(core) != name.npos : name.ends_with(core);
  return any_end ? name.starts_with(core) : name == core;
}

bool matches_any(std::string_view name, std::string_view patterns) {
  while (!patterns.empty()) {
    const std::size_t length = std::min(patterns.find(' '), patterns.size());
    if (matches_one(name, patterns.substr(0, length))) return true;
    patterns.remove_prefix(std::min(length + 1, patterns.size()));
  }
  return false;
}

template <std::size_t count>
std::optional<CodeClass> first_match(std::string_view name, const CodeClassRule (&rules)[count],
                                     std::uint32_t linked = 0) {
  for (const CodeClassRule& rule : rules) {
    if (rule.needs && (linked >> static_cast<unsigned>(*rule.needs) & 1) == 0) continue;
    if (matches_any(name, rule.patterns)) return rule.code_class;
  }
  return std::nullopt;
}

// By a file's name up to its first '.' or '-'.
constexpr CodeClassRule module_rules[] = {
    {{Family::libc, Category::system}, "libc libpthread librt libdl libutil libnss_*"},
    {{Family::runtime, Category::system}, "ld ld64 libnuma"},
    {{Family::openmp, Category::omp}, "libgomp libomp libiomp5 libnvomp libcraymp libfjomp libxlsmp"},
    {{Family::io, Category::io}, "libhdf5* libnetcdf* libpnetcdf libadios* libcgns"},
    {{Family::mpi, Category::mpi},
     "libmpi libmpi_* libmpich* libmpifort* libmpicxx libopen libopen_* libmca_* mca_* libprrte libpmi* "
     "pmix_mca_* libucp libucs* libuct* libucm* libucc* libfabric libpsm* libhcoll libsharp* libibverbs "
     "librdmacm libmlx* libefa libcxi libxpmem libpals"},
    {{Family::library, Category::math},
     "libm libmvec libquadmath *blas *blas64 libopenblas* libscipy_openblas* liblapack* libscalapack* "
     "libblis libflame libmkl_* libfftw* libsvml libimf libarmpl* libamath libamdlibm libalm libsci_* "
     "libessl* libnvpl_* libsleef* libgsl libatlas libarpack libelpa* _multiarray_umath _umath_linalg "
     "*pocketfft* _fblas _flapack libblas_* libcraymath libnvcpumath* libpgmath"},
    {{Family::python, Category::python}, "python python2 python3 libpython*"},
    {{Family::runtime, Category::memory}, "libtcmalloc* libjemalloc libmimalloc libtbbmalloc*"},
    {{Family::runtime, Category::pthread}, "libtbb"},
    {{Family::runtime, Category::others},
     "libstdc++ libc++ libc++abi libgcc_s libatomic libgfortran libifcore* libifport libintlc libirc "
     "libflang* libnvf libnvc libnvhpcatm libFortranRuntime libf libfi libu libcsup libcaf_*"},
};

// By a function's name, less its leading underscores.
constexpr CodeClassRule libc_rules[] = {
    {{.family = Family::libc, .category = Category::system, .pause = Pause::sleeps},
     "sleep usleep nanosleep* clock_nanosleep*"},
    {{.family = Family::libc, .category = Category::pthread, .pause = Pause::sleeps}, "thrd_sleep*"},
    {{.family = Family::libc, .category = Category::system, .pause = Pause::yields}, "sched_yield"},
    {{.family = Family::libc, .category = Category::system, .pause = Pause::awaits_child}, "wait4 waitid"},
    {{Family::libc, Category::pthread},
     "pthread_* sem_* lll_* futex_* mtx_* cnd_* thrd_* start_thread clone clone3"},
    {{Family::libc, Category::memory},
     "*malloc* calloc realloc* free cfree *memalign aligned_alloc int_free* int_realloc tcache_* "
     "unlink_chunk mmap* munmap* mremap* madvise brk sbrk"},
    {{Family::libc, Category::string}, "mem* wmem* str* stp* wcs* rawmemchr* bcopy bzero* bcmp"},
    {{Family::libc, Category::io},
     "IO_* new_do_write read readv read_* write writev write_* pread* pwrite* open* creat* close* lseek* "
     "*sync sync* *stat *stat64 *statat* ftruncate* *fallocate* unlink* rename* mkdir* readdir* getdents* "
     "flock lockf* fcntl* *access *accessat statx truncate* opendir rmdir remove mk*stemp* freopen* tmpfile* "
     "fopen* fclose fread* fwrite* fflush* fseek* fgets* fputs* puts *getc *putc getline getdelim "
     "printf* fprintf* vfprintf* *fscanf* send* recv* splice copy_file_range aio_*"},
};

constexpr CodeClassRule runtime_rules[] = {
    {{Family::io, Category::io},
     "gfortran_st_* gfortran_transfer_* gfortran_flush* for_read* for_write* for_open for_close for_flush "
     "FortranAio* f90io_*"},
    {{Family::library, Category::math}, "gfortran_matmul* gfortran_pow* gfortran_*random* matmul_*"},
    {{Family::runtime, Category::memory}, "operator?new* operator?delete*"},
    {{Family::runtime, Category::string}, "*basic_string<* gfortran_*string* intel_fast_mem*"},
    {{Family::runtime, Category::io}, "*filebuf* *basic_file* *stream*"},
    {{Family::runtime, Category::pthread}, "std::thread* std::condition_variable* *futex*"},
};

// For libraries that are linked statically. Applications have their own `mpi_setup` and `dgemm_naive`, so a
// rule has only names that the library reserves, or needs other evidence that the library is there.
constexpr CodeClassRule static_rules[] = {
    {{Family::io, Category::io, true},
     "H5F* H5D* nc_put_* nc_get_* gfortran_st_* gfortran_transfer_* for_read_* for_write_* FortranAio*"},
    {{Family::mpi, Category::mpi, true}, "PMPI_* pmpi_* MPID* MPIR_*"},
    {{Family::mpi, Category::mpi, true}, "ompi_* opal_*", profile::LinkedLibrary::open_mpi},
    {{Family::runtime, Category::others, true}, "gfortran_caf_*"},
    {{Family::openmp, Category::omp, true}, "GOMP_* gomp_* kmp_* kmpc_*"},
    {{Family::library, Category::math, true}, "svml_* libm_* ZGV*"},
    {{Family::library, Category::math, true}, "fftw_* fftwf_*", profile::LinkedLibrary::fftw},
    {{Family::library, Category::math, true},
     "mkl_* cblas_* LAPACKE_* bli_* sgemm* dgemm* cgemm* zgemm* dgemv* zgemv* daxpy* zaxpy* ddot* dtrsm* "
     "ztrsm* dsyrk* dgetrf* zgetrf* dpotrf* dsyev* zheev*",
     profile::LinkedLibrary::blas},
};

std::string name_for_rules(std::string_view name) {
  for (const std::string_view prefix : {"GI_", "libc_", "isoc99_", ""}) {
    name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  std::string bare(name);
  std::ranges::replace(bare, ' ', '?');
  return bare;
}

Family family_of_category(Category category) {
  switch (category) {
    case Category::exe:
      return Family::application;
    case Category::mpi:
      return Family::mpi;
    case Category::omp:
      return Family::openmp;
    case Category::io:
      return Family::io;
    default:
      return Family::library;
  }
}

// The standard reserves the prefix, and spells the rest as in MPI_Send.
bool is_c_mpi_name(std::string_view name) {
  return name.size() > 5 && name.starts_with("MPI_") && std::isupper(static_cast<unsigned char>(name[4])) &&
         std::islower(static_cast<unsigned char>(name[5])) && !mpi_call_name(name).empty();
}

}  // namespace

std::vector<std::string> all_category_names(const std::vector<CategoryRule>& rules) {
  std::vector<std::string> names(category_names.begin(), category_names.end());
  for (const CategoryRule& rule : rules) {
    if (std::ranges::find(names, rule.category) == names.end()) names.push_back(rule.category);
  }
  if (names.size() > UINT8_MAX) throw profile::Error("there are more than 255 categories; define fewer");
  return names;
}

CodeClass classify_module(const profile::Module& module, const std::vector<CategoryRule>& rules) {
  if (module.role == ModuleRole::profiler) return {Family::profiler, Category::others};
  if (module.role == ModuleRole::vdso) return {Family::runtime, Category::system};
  const std::string file = std::filesystem::path(module.path).filename();
  for (const CategoryRule& rule : rules) {
    const bool by_path = rule.pattern.find('/') != std::string::npos;
    if (::fnmatch(rule.pattern.c_str(), (by_path ? module.path : file).c_str(), 0) != 0) continue;
    const std::vector<std::string> names = all_category_names(rules);
    const auto category = static_cast<Category>(std::ranges::find(names, rule.category) - names.begin());
    return {family_of_category(category), category};
  }
  const CodeClass known =
      first_match(file.substr(0, file.find_first_of(".-")), module_rules).value_or(CodeClass{});
  // Cray's run-time libraries have versions, unlike the libf.so or libu.so of a user's small program.
  if (file == "libf.so" || file == "libu.so") return {};
  const bool is_program = module.role == ModuleRole::executable;
  return is_program && known.family != Family::python ? CodeClass{} : known;
}

CodeClass classify_function(CodeClass module, std::uint32_t linked_libraries,
                            const profile::Function& function) {
  if (function.kind == profile::FunctionKind::python) return {Family::application, Category::python};
  if (function.kind >= profile::FunctionKind::generated) return module;
  const std::string_view name = function.name;
  if (module.family == Family::libc) return first_match(name_for_rules(name), libc_rules).value_or(module);
  if (module.family == Family::runtime && module.category == Category::others) {
    return first_match(name_for_rules(name), runtime_rules).value_or(module);
  }
  if (module.family != Family::application || name.ends_with("@plt")) return module;
  if (is_c_mpi_name(name)) return {Family::mpi, Category::mpi, true};
  return first_match(name_for_rules(name), static_rules, linked_libraries).value_or(module);
}

bool is_mpi_layer(const profile::Module& module, std::string_view function) {
  constexpr std::string_view libraries =
      "libpetsc* libcraypetsc* libslepc* PETSc MPI libboost_mpi* libHYPRE* libparmetis libptscotch* *mumps* "
      "libsuperlu_dist libblacs* libtrilinos_* libtpetra* libepetra* libteuchos* libzoltan libp4est libga "
      "libarmci "
      "libcomex libopencoarrays* libicaf libmpiP libeztrace* libdarshan libscorep* libTAU* libipm libVT "
      "libmpitrace";
  if (function.starts_with("boost::mpi::") || function.starts_with("MPI::")) return true;
  const std::string_view file = std::string_view(module.path).substr(module.path.rfind('/') + 1);
  return module.role != ModuleRole::executable &&
         matches_any(file.substr(0, file.find_first_of(".-")), libraries);
}

std::string mpi_call_name(std::string_view name) {
  if (name == "ompi_mpi_finalize") return "MPI_Finalize";  // Which jumps to it, and so is on no stack.
  std::string call;
  for (const unsigned char letter : name) {
    if (!std::isalnum(letter) && letter != '_') return "";
    call += static_cast<char>(std::tolower(letter));
  }
  while (call.ends_with('_')) call.pop_back();
  // Open MPI's Fortran bindings are ompi_send_f. MPICH's mpi_f08 module has pmpir_send_f08ts and
  // MPIR_Send_cdesc.
  const bool is_binding = (call.starts_with("ompi_") && call.ends_with("_f")) || call.starts_with("pmpir_") ||
                          (call.starts_with("mpir_") && call.ends_with("_cdesc"));
  if (!is_binding && !call.starts_with("mpi_") && !call.starts_with("pmpi_")) return "";
  call.erase(0, call.find('_') + 1);
  const bool large_count = call.ends_with("_large");
  for (const std::string_view suffix : {"_large", "_f08ts", "_f08", "_fts", "_f", "_cdesc", "_cptr"}) {
    if (call.ends_with(suffix)) call.resize(call.size() - suffix.size());
  }
  if (call.empty()) return "";
  call[0] = static_cast<char>(std::toupper(call[0]));
  return "MPI_" + call + (large_count ? "_c" : "");
}

}  // namespace ov::analysis
