// Each answer comes from trying the thing itself where that is possible, since a container's filter or a
// security module can refuse what the kernel's settings seem to allow.
#include "launcher/collect/doctor.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <memory>

#include "base/descriptor.h"
#include "base/text.h"
#include "job/kernel.h"
#include "job/launch.h"
#include "launcher/collect/installation.h"
#include "launcher/collect/messages.h"
#include "launcher/collect/program.h"

namespace ov::launcher {
namespace {

void print_check(const char* subject, const std::string& answer, const std::string& remedy = "") {
  std::printf("  %-20s%s\n", subject, answer.c_str());
  if (!remedy.empty()) std::printf("  %-20s-> %s\n", "", remedy.c_str());
}

std::string first_line(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  char text[4096] = "";
  if (!file || read(file.get(), text, sizeof text - 1) <= 0) return "";
  return {text, std::strcspn(text, "\n")};
}

std::optional<int> kernel_setting(const std::string& name) {
  return parse_integer<int>(first_line("/proc/sys/kernel/" + name));
}

// 0, or the reason why the kernel refuses to sample this event in user mode.
int try_event(std::uint32_t type, std::uint64_t config) {
  perf_event_attr event{.type = type, .size = sizeof event, .config = config};
  event.sample_period = 1'000'000;
  event.disabled = event.exclude_kernel = event.exclude_hv = 1;
  const Descriptor file(static_cast<int>(syscall(SYS_perf_event_open, &event, 0, -1, -1, 0)));
  return file ? 0 : errno;
}

int try_timer() {
  sigevent event{};
  event.sigev_notify = SIGEV_NONE;
  timer_t timer{};
  return timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0 ? timer_delete(timer) : errno;
}

std::string perf_remedy() {
  const auto paranoid = kernel_setting("perf_event_paranoid");
  if (!paranoid) return "This kernel has no perf events. The timer engine needs none";
  if (*paranoid > 2) {
    return "kernel.perf_event_paranoid is " + std::to_string(*paranoid) +
           ": ask an administrator to set it to 2";
  }
  return "A seccomp filter or security module forbids it. In a container, allow perf_event_open";
}

std::uint64_t ticks_per_second() {
  const std::uint64_t tick = std::max<std::uint64_t>(job::tick_length_ns(), 1);
  return (1'000'000'000 + tick / 2) / tick;
}

void check_tick(bool timers_see_kernel) {
  print_check("tick rate", std::to_string(ticks_per_second()) + " Hz");
  print_check("", "Totals come from exact clocks. Kernel time is given to its callers in steps of " +
                      std::to_string(job::tick_length_ns() / 1000) + " us");
  if (!job::has_tickless_cpus()) return print_check("nohz_full", "no CPUs");
  print_check("nohz_full", "CPUs " + first_line("/sys/devices/system/cpu/nohz_full"));
  print_check("", timers_see_kernel
                      ? "A thread that only computes leaves the tick stopped. One long system call "
                        "between such stretches is timed, but has no caller"
                      : "With this kernel, no CPU-time timer is safe there. Only the perf engine "
                        "can sample, and kernel time has no callers");
}

// Returns whether any engine works.
bool check_engines(const utsname& host) {
  const int perf = try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
  const int timer = try_timer();
  const std::string refused = std::string("no: perf_event_open: ") + std::strerror(perf);

  std::puts("Engines");
  print_check("perf", perf == 0 ? "yes" : refused, perf == 0 ? "" : perf_remedy());
  print_check("timer",
              timer == 0 ? "yes, up to " + std::to_string(ticks_per_second()) + " samples a second"
                         : std::string("no: timer_create: ") + std::strerror(timer),
              timer == 0 ? "" : "Raise ulimit -i");
  print_check("auto chooses", perf == 0 ? "perf" : timer == 0 ? "timer" : "none");

  std::puts("Measurements");
  // From these versions, a CPU-time timer's signal waits for the return to user mode and interrupts no call.
  const int minor = std::string_view(host.machine) == "x86_64" ? 10 : 16;
  const bool callers = timer == 0 && job::kernel_version() >= 500 + minor;
  print_check(
      "kernel time", callers ? "yes, under its callers" : "per thread, with no callers",
      callers ? "" : "Finding its callers needs the timer engine, and Linux 5." + std::to_string(minor));
  check_tick(callers);
  print_check("context switches", perf == 0 ? "yes" : "no: they need perf events");
  const int counters = try_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
  if (counters == 0) {
    print_check("hardware counters", "yes: see ovcollect events");
  } else if (perf != 0) {
    print_check("hardware counters", "no: they need perf events");
  } else {
    print_check("hardware counters", "no: the kernel offers none that can sample",
                "In a virtual machine, turn on the virtual PMU. Profiling time works without them");
  }
  return perf == 0 || timer == 0;
}

void check_limit(const char* subject, int resource, rlim_t unit, rlim_t enough, const char* remedy) {
  rlimit limit{};
  getrlimit(resource, &limit);
  if (limit.rlim_cur == RLIM_INFINITY) return print_check(subject, "unlimited");
  print_check(subject, std::to_string(limit.rlim_cur / unit) + (unit == 1024 ? " KB" : ""),
              limit.rlim_cur / unit < enough ? remedy : "");
}

void check_limits() {
  std::puts("Limits");
  if (const auto rate = kernel_setting("perf_event_max_sample_rate")) {
    print_check("highest --rate", std::to_string(job::highest_perf_rate(*rate)),
                *rate < 1000 ? "Ask an administrator to raise kernel.perf_event_max_sample_rate" : "");
  }
  check_limit("locked memory", RLIMIT_MEMLOCK, 1024, 4096,
              "Many threads may fall back to the timer: raise ulimit -l");
  check_limit("open files", RLIMIT_NOFILE, 1, 1024,
              "The collector opens a few files for each rank: raise ulimit -n");
  check_limit("pending signals", RLIMIT_SIGPENDING, 1, 1024,
              "Each thread's timer uses one pending signal: raise ulimit -i");
  check_limit("file size", RLIMIT_FSIZE, 1024, 1 << 20,
              "This limit also applies to the shared memory for samples: raise ulimit -f");
}

void check_launchers() {
  std::puts("Launchers");
  bool any = false;
  for (const char* name : {"mpirun", "mpiexec", "srun", "flux", "aprun"}) {
    const auto path = find_program(name);
    if (!path) continue;
    any = true;
    const std::string real = std::filesystem::canonical(*path);
    const auto has = [&](const char* part) { return real.find(part) != std::string::npos; };
    const char* kind = has("orterun") ? " (Open MPI 4 or older)" : has("hydra") ? " (Hydra)" : "";
    print_check(name, shell_quoted(*path) + kind);
  }
  if (!any) print_check("none on the PATH", "programs without MPI can be profiled", "Load your MPI module");
  if (const job::Launch launch = job::find_launch(); launch.rank >= 0) {
    print_check("this process", "is rank " + std::to_string(launch.rank));
  }
}

// A compute node often lacks a library that the login node has. The variable makes the loader list what it
// finds, in place of running the program.
bool check_libraries(const std::filesystem::path& program) {
  const std::string command = "env -i LD_TRACE_LOADED_OBJECTS=1 " + shell_quoted(program.native()) + " 2>&1";
  const std::unique_ptr<FILE, int (*)(FILE*)> list(popen(command.c_str(), "r"), pclose);
  bool loads = true;
  for (char line[1024]; list && std::fgets(line, sizeof line, list.get()) != nullptr;) {
    if (std::strstr(line, "not found") == nullptr) continue;
    loads = false;
    line[std::strcspn(line, "\n")] = '\0';
    print_check("collector", line + std::strspn(line, "\t"),
                "Install that library on this host, or use a tarball, which carries its own");
  }
  return loads;
}

bool check_installation() {
  const std::filesystem::path folder = library_folder();
  std::puts("Installation");
  print_check("library", shell_quoted((folder / library_name).native()));
  bool whole = true;
  for (const auto& part :
       {folder / library_name, private_program("ovcollect-agent", folder),
        private_program("ovcollect-collector", folder), private_program("ovcollect-report", folder)}) {
    if (access(part.c_str(), R_OK) == 0) continue;
    whole = false;
    print_check("missing", shell_quoted(part.native()),
                "Build or install again, and keep bin/ and lib/ side by side");
  }
  return whole && check_libraries(private_program("ovcollect-collector", folder));
}

}  // namespace

int doctor(const Words& arguments) {
  if (arguments == Words{"--help"} || arguments == Words{"-h"}) {
    std::puts(
        "Usage: ovcollect doctor\n\nSays what this host allows, and how to get more. Compute nodes may "
        "differ from "
        "the login node:\nsrun -n 1 ovcollect doctor");
    return 0;
  }
  if (!arguments.empty()) throw Refusal("doctor takes no arguments. Run it alone: ovcollect doctor");
  utsname host{};
  uname(&host);
  std::printf("ovcollect %s on %s: Linux %s, %s, user %u\n", OVCOLLECT_VERSION,
              shell_quoted(host.nodename).c_str(), host.release, host.machine, getuid());
  const bool samples = check_engines(host);
  check_limits();
  check_launchers();
  const bool ready = check_installation() && samples;
  std::puts(ready ? "This host is ready to profile."
                  : "This host can't profile until the above is put right.");
  return ready ? 0 : 1;
}

}  // namespace ov::launcher
