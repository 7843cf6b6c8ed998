#include "interposer/children.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "interposer/blocking_calls.h"
#include "interposer/hooks.h"
#include "interposer/process.h"

namespace ov::interposer {
namespace {

std::uint64_t cpu_microseconds(const rusage& usage) {
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * std::uint64_t{1'000'000} + usage.ru_utime.tv_usec +
         usage.ru_stime.tv_usec;
}

}  // namespace

sampler::Nanos process_cpu_time() {
  timespec time{};
  sampler::system_call(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &time);
  return sampler::to_nanos(time);
}

void note_final_clocks(sampler::Header& header) {
  rusage children{};
  sampler::system_call(SYS_getrusage, RUSAGE_CHILDREN, &children);
  header.clocks.children_ns = cpu_microseconds(children) * 1000;
  header.clocks.at_end_ns = process_cpu_time();
}

// Only a parent can learn a child's final CPU time, which includes its exit.
OV_WRAP(pid_t, wait4, pid_t which, int* status, int options, rusage* usage) {
  int own_status = 0;
  rusage own_usage;
  if (status == nullptr) status = &own_status;
  if (usage == nullptr) usage = &own_usage;
  const pid_t child = call_blocking(OV_NEXT(wait4), which, status, options, usage);
  const bool has_ended = child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status));
  if (sampler::Process* const process = has_ended ? profiled_process() : nullptr)
    process->segment.header().clocks.waited.add(child, cpu_microseconds(*usage));
  return child;
}

OV_WRAP(pid_t, wait3, int* status, int options, rusage* usage) {
  return wrap_wait4(-1, status, options, usage);
}

OV_WRAP(pid_t, waitpid, pid_t which, int* status, int options) {
#if __GLIBC_PREREQ(2, 31)
  return wrap_wait4(which, status, options, nullptr);
#else
  // waitpid is a cancellation point, and this glibc's wait4 is not.
  int type = 0;
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
  const pid_t child = wrap_wait4(which, status, options, nullptr);
  pthread_setcanceltype(type, nullptr);
  return child;
#endif
}

OV_WRAP(pid_t, wait, int* status) {
  return wrap_waitpid(-1, status, 0);
}

}  // namespace ov::interposer
