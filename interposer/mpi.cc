// The four MPI calls that mark a run's phases. Their arguments are the same in every MPI's binary interface,
// and every Fortran binding reaches one of their two names. All other calls are named from the stack.
#include "interposer/dynamic_section.h"
#include "interposer/hooks.h"
#include "interposer/loader.h"
#include "interposer/process.h"

namespace ov::interposer {
namespace {

using MpiCall = int(long, long, long, long);

// A program that looks for MPI by name finds ours even where there is none.
int no_mpi(long, long, long, long) {
  return 1;
}

// The last function that we called in a real MPI. Serial libraries may bring stubs, which have no PMPI names.
std::atomic<const void*> in_real_mpi;

// With several definitions loaded, the one that the caller would have been bound to.
void* choose_definition(const char* name, const void* caller) {
  const std::uint64_t self = object_at(&in_real_mpi).low;
  const auto is_ours = [&](std::string_view, const void* target) { return object_at(target).low == self; };
  const DynamicSection calls(object_at(caller));
  // After a tail call, as at mpi4py's exit, this is not the caller.
  if (calls.find_binding(name, is_ours) == nullptr)
    return find_definition(name, in_real_mpi != nullptr ? in_real_mpi.load() : caller);

  // A library keeps its MPI if another becomes global later. Its other calls show that.
  void* const usual = find_definition(name, caller);
  const DynamicSection rival(object_at(usual));
  void* own = nullptr;
  calls.find_binding("MPI_", [&](std::string_view other, const void* target) {
    const DynamicSection home(object_at(target));
    if (rival.function(other) != nullptr && home.function(other) == target && !is_ours(other, target))
      own = home.function(name);
    return own != nullptr;
  });
  return own != nullptr ? own : usual;
}

MpiCall* mpi_behind(const char* name, const void* caller) {
  void* const found =
      only_definer(name).name != nullptr ? find_definition(name, caller) : choose_definition(name, caller);
  if (DynamicSection(object_at(found)).function("PMPI_Init") != nullptr) in_real_mpi = found;
  return found != nullptr ? reinterpret_cast<MpiCall*>(found) : no_mpi;
}

int mark_init(int result) {
  if (sampler::Process* const process = result == 0 ? profiled_process() : nullptr) {
    sampler::Header& header = process->segment.header();
    const sampler::Nanos time = sampler::now();
    header.paused_at_mpi_init = header.pauses.total(time);
    header.mpi_init = time;
    header.phase = Phase::main;
  }
  return result;
}

int finalize_with(MpiCall* finalize) {
  sampler::Process* const process = profiled_process();
  if (process != nullptr && process->segment.header().phase == Phase::main) {
    sampler::Header& header = process->segment.header();
    const sampler::Nanos time = sampler::now();
    header.paused_at_mpi_finalize = header.pauses.total(time);
    header.mpi_finalize = time;
    header.phase = Phase::shutdown;
  }
  return finalize(0, 0, 0, 0);
}

// The standard gives level 0 to "off" and 1 to "on". Other levels are for other tools.
void obey_pcontrol(int level) {
  if (level == 0 || level == 1) set_paused(level == 0);
}

}  // namespace

#define OV_WRAP_MPI(prefix)                                                                        \
  OV_WRAP(int, prefix##_Init, long a, long b) {                                                    \
    start_once();                                                                                  \
    return mark_init(mpi_behind(#prefix "_Init", __builtin_return_address(0))(a, b, 0, 0));        \
  }                                                                                                \
  OV_WRAP(int, prefix##_Init_thread, long a, long b, long c, long d) {                             \
    start_once();                                                                                  \
    return mark_init(mpi_behind(#prefix "_Init_thread", __builtin_return_address(0))(a, b, c, d)); \
  }                                                                                                \
  OV_WRAP(int, prefix##_Finalize, void) {                                                          \
    return finalize_with(mpi_behind(#prefix "_Finalize", __builtin_return_address(0)));            \
  }                                                                                                \
  OV_WRAP(int, prefix##_Pcontrol, long level, long b, long c, long d) {                            \
    obey_pcontrol(static_cast<int>(level));                                                        \
    return mpi_behind(#prefix "_Pcontrol", __builtin_return_address(0))(level, b, c, d);           \
  }
OV_WRAP_MPI(MPI)
OV_WRAP_MPI(PMPI)

}  // namespace ov::interposer
