#include "interposer/origin.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "job/environment.h"

namespace ov::interposer {
namespace {

// The program may change its directory, and its children start in any.
void make_absolute(const char* path, char (&absolute)[PATH_MAX]) {
  const bool is_relative = path[0] != '/' && ::getcwd(absolute, sizeof absolute - 1) != nullptr;
  std::size_t used = is_relative ? std::strlen(absolute) : 0;
  if (is_relative) absolute[used++] = '/';
  const std::size_t size = std::min(std::strlen(path), sizeof absolute - 1 - used);
  std::memcpy(absolute + used, path, size);
  absolute[used + size] = '\0';
}

}  // namespace

bool Origin::discover(bool uses_mpi) {
  // For `ld.so ./app` the kernel's executable is the loader, which has put the program's name in AT_EXECFN.
  if (getauxval(AT_BASE) == 0 || ::readlink("/proc/self/exe", executable, sizeof executable - 1) < 0) {
    const auto* const started = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
    if (::realpath(started, executable) == nullptr) make_absolute(started, executable);
  }
  settings = job::read_settings();
  launch = job::find_launch();
  role = job::find_role(executable, launch);
  const bool may_have_mpi = role == job::Role::helper || launch.rank >= 0;
  has_mpi = uses_mpi || (may_have_mpi && dlsym(RTLD_NEXT, "PMPI_Init") != nullptr);
  if (role == job::Role::helper && has_mpi) role = job::Role::application;
  const bool is_profiled = role == job::Role::application;
  // A preloaded launcher stays out, and still names the job for the ranks that it starts.
  if (!is_profiled && !job::is_launcher(executable)) return false;

  job = job::find_job(launch);
  job::export_job(job);
  if (*settings.folder != '\0') {
    make_absolute(settings.folder, folder);
  } else if (is_profiled) {
    char name[NAME_MAX + 1];
    job::default_folder(program_invocation_name, job, name, sizeof name);
    make_absolute(name, folder);
  }
  if (std::strcmp(folder, settings.folder) != 0) job::set_variable("OVCOLLECT_XP", folder);
  if (Dl_info self{}; is_profiled && dladdr(reinterpret_cast<void*>(&make_absolute), &self) != 0)
    make_absolute(self.dli_fname, library);
  return is_profiled;
}

void Origin::find_collector(char (&path)[PATH_MAX]) const {
  // The library may be reached through a link to it alone.
  if (::realpath(library, path) == nullptr) make_absolute(library, path);
  const std::size_t name = std::string_view(path).rfind('/') + 1;
  std::snprintf(path + name, sizeof path - name, "ovcollect/ovcollect-collector");
}

}  // namespace ov::interposer
