// Makes every kind of call on files, in the working folder. tests/e2e/test_io.py compares them with strace.
#define _GNU_SOURCE
#include <aio.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static char data[100000];
static volatile size_t unknown_size = 50;  // So that the checking forms of read are called.

static int create(const char* name) {
  const int file = open(name, O_RDWR | O_CREAT | O_TRUNC, 0644);
  CHECK(file >= 0);
  return file;
}

__attribute__((noinline)) void put(int file, size_t size) {
  CHECK(write(file, data, size) == (ssize_t)size);  // @put
}

static void use_posix(void) {
  const int file = create("posix");
  const struct iovec pieces[] = {{data, 10}, {data, 20}};
  for (int i = 0; i < 5; ++i) put(file, 8);  // @small
  put(file, 5000);                           // @large
  CHECK(pwrite(file, data, 100, 0) + pwrite64(file, data, 100, 0) == 200);
  CHECK(writev(file, pieces, 2) + pwritev(file, pieces, 2, 0) + pwritev2(file, pieces, 2, 0, 0) == 90);
  CHECK(lseek(file, 0, SEEK_SET) == 0);
  CHECK(read(file, data, unknown_size) + pread(file, data, unknown_size, 0) == 100);
  CHECK(readv(file, pieces, 2) + preadv(file, pieces, 2, 0) + preadv2(file, pieces, 2, 0, 0) == 90);
  while (read(file, data, 4096) > 0) continue;
  CHECK(pwrite(file, data, 1, -1) == -1);
  struct stat status;
  CHECK(fstat(file, &status) + stat("posix", &status) + lstat("./posix", &status) + access("posix", R_OK) ==
        0);
  CHECK(fsync(file) + fdatasync(file) + flock(file, LOCK_EX) + ftruncate(file, 4000) == 0);

  const int copy = create("copy");
  off_t offset = 0;
  CHECK(sendfile(copy, file, &offset, 300) == 300 &&
        copy_file_range(file, &offset, copy, NULL, 200, 0) == 200);
  CHECK(close(copy) + close(file) + unlink("copy") == 0);

  CHECK(mkdir("folder", 0755) == 0);
  DIR* const folder = opendir("folder");
  const int inner = openat(dirfd(folder), "inner", O_WRONLY | O_CREAT, 0644);
  put(inner, 7);
  CHECK(fstatat(dirfd(folder), "inner", &status, 0) + close(inner) + closedir(folder) == 0);
  CHECK(open("absent", O_RDONLY) == -1 && stat((const char*)unknown_size, &status) == -1);
}

static void change_attributes(void) {
  const int file = create("attributes");
  struct statvfs system;
  CHECK(fchmod(file, 0600) + chmod("attributes", 0644) + fchmodat(AT_FDCWD, "attributes", 0600, 0) == 0);
  CHECK(fchown(file, -1, -1) + chown("attributes", -1, -1) == 0);
  CHECK(futimens(file, NULL) + utimensat(AT_FDCWD, "attributes", NULL, 0) + statvfs("attributes", &system) ==
        0);
  CHECK(linkat(AT_FDCWD, "attributes", AT_FDCWD, "hard", 0) + symlink("attributes", "soft") == 0 &&
        readlink("soft", data, unknown_size) == 10);
}

static void use_streams(void) {
  FILE* stream = fopen("stream", "w+");
  for (int i = 0; i < 3000; ++i) fprintf(stream, "%d\n", i);  // @printf
  for (int i = 0; i < 9000; ++i) putc_unlocked('x', stream);
  CHECK(fwrite(data, 1, sizeof data, stream) == sizeof data);
  rewind(stream);
  for (int number; fscanf(stream, "%d", &number) == 1;) continue;
  while (getc_unlocked(stream) != EOF) continue;
  stream = freopen("reopened", "w", stream);
  CHECK(fputs("text", stream) >= 0 && fclose(stream) == 0);
  stream = fopen("wide", "w");
  CHECK(fwprintf(stream, L"%d", 12345) == 5 && fclose(stream) == 0);
  CHECK(fputs("flushed by exit", fopen("unclosed", "w")) >= 0);
}

// Each file gets the number that the one before had.
static void reuse_descriptors(void) {
  const int first = create("first");
  put(first, 1);
  put(dup(first), 2);
  put(fcntl(first, F_DUPFD, 900), 4);
  CHECK(dup2(create("second"), first) == first);
  put(first, 8);
  CHECK(syscall(SYS_close, first) == 0 &&
        syscall(SYS_openat, AT_FDCWD, "raw", O_WRONLY | O_CREAT, 0644) == first);
  put(first, 16);
#if __GLIBC_PREREQ(2, 34)
  closefrom(first);
#else
  close(first);
#endif
  int ends[2];
  CHECK(pipe(ends) == 0 && ends[0] == first);
  put(ends[1], 32);
  CHECK(read(ends[0], data, 32) == 32);
}

static void use_children(void) {
  const int file = create("inherited");
  const int other = create("of_vfork");
  put(file, 1);
  if (fork() == 0) put(file, 2), _exit(0);
  if (vfork() == 0) dup2(other, file), put(file, 4), close(other), _exit(0);
  put(file, 8);
  put(other, 16);
  if (fork() == 0) dup2(file, 1), execl("/bin/echo", "echo", "after exec", NULL), _exit(1);
  while (wait(NULL) > 0) continue;
}

static void use_aio(void) {
  struct aiocb request = {.aio_fildes = create("aio"), .aio_buf = data, .aio_nbytes = 777};
  const struct aiocb* const requests[] = {&request};
  CHECK(aio_write(&request) == 0 && aio_suspend(requests, 1, NULL) == 0 && aio_return(&request) == 777);
}

int main(void) {
  reuse_descriptors();
  use_posix();
  change_attributes();
  use_streams();
  use_children();
  use_aio();
  return 0;
}
