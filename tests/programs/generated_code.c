// A tiny run-time compiler. It copies a counting loop into fresh memory, publishes its name in the way that
// its argument says (perf-map, jitdump, or gdb with the path of an object file), and runs it.
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef ONLY_LOOP
void generated_loop(long count) {
  while (--count > 0) __asm__ volatile("");
}
#else

static struct Entry {
  struct Entry *next, *previous;
  void* image;
  uint64_t size;
} entry;

struct {
  uint32_t version, action;
  struct Entry *relevant, *first;
} __jit_debug_descriptor = {1};

static void write_jitdump(uint64_t address, uint64_t size) {
  char path[64];
  snprintf(path, sizeof path, "jit-%d.dump", getpid());
  FILE* file = fopen(path, "w+");
  const uint32_t header[10] = {0x4A695444, 1, sizeof header, 0, 0, getpid()};
  const struct __attribute__((packed)) {
    uint32_t kind, size;
    uint64_t time, code, count, address;
    uint32_t line, column;
    char file[12];
  } lines = {2, sizeof lines, 0, address, 1, address, 17, 0, "/src/job.jl"};
  const struct __attribute__((packed)) {
    uint32_t kind, size;
    uint64_t time;
    uint32_t pid, tid;
    uint64_t mapped, code, code_size, index;
    char name[15];
  } load = {0, sizeof load + size, 0, getpid(), getpid(), address, address, size, 1, "generated_loop"};
  fwrite(header, sizeof header, 1, file);
  fwrite(&lines, sizeof lines, 1, file);
  fwrite(&load, sizeof load, 1, file);
  fwrite((void*)address, size, 1, file);
  fflush(file);
  mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fileno(file), 0);
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  struct stat status;
  const int object = open(arguments[2], O_RDONLY);
  fstat(object, &status);
  char* image = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, object, 0);
  Elf64_Shdr* text = (Elf64_Shdr*)(image + ((Elf64_Ehdr*)image)->e_shoff);
  while ((text->sh_flags & SHF_EXECINSTR) == 0) ++text;
  char* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, image + text->sh_offset, text->sh_size);
  __builtin___clear_cache(code, code + text->sh_size);
  text->sh_addr = (uint64_t)code;

  if (strcmp(arguments[1], "gdb") == 0) {
    entry = (struct Entry){.image = image, .size = status.st_size};
    __jit_debug_descriptor.first = &entry;
  } else if (strcmp(arguments[1], "jitdump") == 0) {
    write_jitdump(text->sh_addr, text->sh_size);
  } else if (strcmp(arguments[1], "perf-map") == 0) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE* map = fopen(path, "w");
    fprintf(map, "%lx %lx generated_loop\n", text->sh_addr, text->sh_size);
    fclose(map);
    puts(path);
  }
  ((void (*)(long))code)(200000000);
  return 0;
}
#endif
