#include "job/environment.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

namespace ov::job {
namespace {

char** find_entry(const char* name) {
  const std::size_t length = std::strlen(name);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (**entry == *name && std::strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') return entry;
  }
  return nullptr;
}

}  // namespace

const char* variable(const char* name) {
  char** entry = find_entry(name);
  return entry != nullptr ? *entry + std::strlen(name) + 1 : "";
}

void set_variable(const char* name, const char* value) {
  char** entry = find_entry(name);
  if (entry != nullptr && std::strcmp(variable(name), value) == 0) return;

  std::size_t count = 0;
  while (environ != nullptr && environ[count] != nullptr) ++count;
  const std::size_t table_bytes = entry != nullptr ? 0 : (count + 2) * sizeof(char*);
  const std::size_t text_bytes = std::strlen(name) + std::strlen(value) + 2;
  // Not from malloc, which may be the application's and not ready, or a leak checker's.
  const long address = syscall(SYS_mmap, nullptr, table_bytes + text_bytes, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
  if (address == -1) return;

  char* text = reinterpret_cast<char*>(address) + table_bytes;
  stpcpy(stpcpy(stpcpy(text, name), "="), value);
  if (entry != nullptr) {
    *entry = text;
    return;
  }
  char** table = reinterpret_cast<char**>(address);
  for (std::size_t i = 0; i < count; ++i) table[i] = environ[i];
  table[count] = text;
  environ = table;
}

}  // namespace ov::job
