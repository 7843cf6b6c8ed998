// Parallel regions under LLVM's and Intel's runtimes, through the tool interface of OpenMP 5. The few types
// and numbers that we need are the specification's, and are written here since GCC has no omp-tools.h.
#include <dlfcn.h>

#include "base/text.h"
#include "interposer/dynamic_section.h"
#include "interposer/gomp.h"
#include "interposer/hooks.h"
#include "interposer/loader.h"
#include "interposer/process.h"
#include "interposer/tail_call.h"
#include "job/environment.h"
#include "sampler/now/wait_path.h"

namespace ov::interposer {
namespace {

constexpr int parallel_begin_event = 3, parallel_end_event = 4, implicit_task_event = 7;
constexpr int scope_begin = 1;
constexpr int initial_task_flag = 1, league_flag = 0x40000000;

LoadedObject runtime_library;

std::uint64_t find_construct(std::uint64_t call) {
  const void* const fork = DynamicSection(runtime_library).function("__kmpc_fork_call");
  return fork != nullptr ? construct_behind(call, reinterpret_cast<std::uint64_t>(fork)) : call;
}

// An ompt_data_t: a word that the runtime keeps for the tool, with each region and task.
struct ToolData {
  sampler::Ticket ticket;
};

using Lookup = void* (*)(const char* name);

struct Tool {
  int (*initialize)(Lookup lookup, int device, ToolData* data);
  void (*finalize)(ToolData* data);
  ToolData data;
};

// libomp keeps the threads for `target nowait` in a region that lasts until exit. A region of the program's
// comes from the runtime's code only by a tail call, in another region.
bool is_runtimes_own(const sampler::Thread& thread, std::uint64_t address) {
  return address >= runtime_library.low && address < runtime_library.high && !thread.stack.is_main &&
         !thread.team.is_current();
}

// This frame is gone before the region runs, so the registers to keep are those of the construct's caller.
void on_parallel_begin(ToolData* task, const void*, ToolData* parallel, unsigned size, int flags,
                       const void* return_address) {
  parallel->ticket = task->ticket = {};
  sampler::Thread* const thread = sampler::current_thread();
  if (thread == nullptr || is_region_announced || return_address == nullptr) return;
  sampler::Region* const region = sampler::next_region(*thread);
  const auto address = reinterpret_cast<std::uint64_t>(return_address);
  // A league of teams counts as a region, with a member for each. With one team, the region inside it counts.
  const bool is_one_team = (flags & league_flag) != 0 && size <= 1;
  if (region == nullptr || is_one_team || is_runtimes_own(*thread, address)) return;
  region->site =
      sampler::path_of_wait(*thread, sampler::caller_of(reinterpret_cast<const void*>(on_parallel_begin)));
  sampler::arch::Registers here;
  sampler::arch::capture(here);
  if (sampler::climb_to_opener(*thread, *region, here, address) &&
      sampler::open_region(*thread, *region, address - 1, find_construct)) {
    parallel->ticket = task->ticket = sampler::Ticket(thread->team);
  }
}

// libomp may have given the region's data to another team by now, so the opening task's is used.
void on_parallel_end(ToolData*, ToolData* task, int, const void*) {
  sampler::Thread* const thread = sampler::current_thread();
  sampler::Region* const region = task->ticket.region();
  if (thread != nullptr && region != nullptr && region->opener == thread)
    sampler::close_region(*thread, *region);
}

void on_implicit_task(int endpoint, ToolData* parallel, ToolData*, unsigned team_size, unsigned number,
                      int flags) {
  const bool is_alone = (flags & initial_task_flag) != 0 && team_size <= 1;
  if (endpoint != scope_begin || is_alone || parallel == nullptr) return;
  sampler::Thread* const thread = sampler::current_thread();
  if (thread != nullptr && parallel->ticket.region() != nullptr) {
    sampler::join_region(*thread, parallel->ticket, static_cast<int>(number), static_cast<int>(team_size));
  }
}

int initialize_tool(Lookup lookup, int, ToolData*) {
  const auto set_callback = reinterpret_cast<int (*)(int, void*)>(lookup("ompt_set_callback"));
  if (set_callback == nullptr) return 0;
  // Not if it is linked into the program's own code.
  const LoadedObject home = object_at(reinterpret_cast<const void*>(lookup));
  if (home.name != nullptr && base_name(home.name).find("omp") != std::string_view::npos)
    runtime_library = home;
  set_callback(parallel_begin_event, reinterpret_cast<void*>(on_parallel_begin));
  set_callback(parallel_end_event, reinterpret_cast<void*>(on_parallel_end));
  set_callback(implicit_task_event, reinterpret_cast<void*>(on_implicit_task));
  return 1;
}

constinit Tool our_tool{initialize_tool, [](ToolData*) {}, {}};

}  // namespace

// A runtime has one tool. If the user has chosen another, that one stays. ThreadSanitizer needs libomp to
// load Archer, or it reports races that are none.
OV_WRAP(Tool*, ompt_start_tool, unsigned version, const char* runtime) {
  start_once();
  const auto other = reinterpret_cast<decltype(&wrap_ompt_start_tool)>(dlsym(RTLD_NEXT, "ompt_start_tool"));
  const bool needs_archer = dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr;
  dlerror();
  if (Tool* const tool = other != nullptr ? other(version, runtime) : nullptr) return tool;
  const bool is_wanted =
      profiled_process() != nullptr && !needs_archer && *job::variable("OMP_TOOL_LIBRARIES") == '\0';
  return is_wanted ? &our_tool : nullptr;
}

}  // namespace ov::interposer
