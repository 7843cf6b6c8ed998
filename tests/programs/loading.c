// Loads a library in one of many ways, and runs its `entry`: loading WAY LIBRARY...
#include "hazard.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

static void copy_into(int to, const char* path) {
  const int from = open(path, O_RDONLY);
  EXPECT(sendfile(to, from, NULL, 1 << 24) > 0);
  close(from);
}

static void* load(const char* way, const char* library) {
  char path[64] = "./unpacked.so";
  if (strcmp(way, "dlmopen") == 0) return dlmopen(LM_ID_NEWLM, library, RTLD_NOW);
  if (strcmp(way, "plain") == 0) return dlopen(library, RTLD_NOW);
  const int is_memfd = strcmp(way, "memfd") == 0;
  const int file = is_memfd ? memfd_create("kernels", 0) : open(path, O_WRONLY | O_CREAT | O_EXCL, 0700);
  copy_into(file, library);
  if (is_memfd) snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  void* const handle = dlopen(path, RTLD_NOW);
  close(file);
  if (strcmp(way, "unlink") == 0) EXPECT(unlink(path) == 0);
  if (strcmp(way, "chdir") == 0) EXPECT(chdir("/") == 0);
  return handle;
}

FRAME int main(int argc, char** argv) {
  for (int i = 2; i < argc; ++i) {
    void* const handle = load(argv[1], argv[i]);
    EXPECT(handle != NULL);
    ((void (*)(void))dlsym(handle, "entry"))();
    if (strcmp(argv[1], "chdir") != 0) dlclose(handle);
  }
}
