#include "interposer/mpi/counting.h"

#include <span>

#include "interposer/mpi/lifecycle.h"
#include "interposer/mpi/traffic.h"
#include "interposer/now/mpi_waits.h"
#include "interposer/process.h"

namespace ov::interposer::mpi {
namespace {

using sampler::Thread;

// Mapped at a thread's first call, and kept with its sampler::Thread for the threads after it.
struct ThreadCounts {
  // A call from inside another is MPI calling itself, as MPI-IO does. An error handler may have left the
  // outer call by longjmp or an exception, and then its return address is gone from the stack.
  bool is_inside_call(const Thread& thread, const sampler::Caller& caller) const {
    if (caller.stack_pointer >= outer_stack_pointer || outer_thread != thread.slot->facts.serial)
      return false;
    return !thread.stack.holds(outer_stack_pointer) ||
           reinterpret_cast<const volatile Word*>(outer_stack_pointer)[-1] == outer_return_address;
  }

  Word outer_stack_pointer;  // 0 outside any call.
  Word outer_return_address;
  std::uint32_t outer_thread;
  Handles handles[Library::max_loaded];
  // Open MPI's MPI_Start replaces a buffered send's request while its last message is still on its way.
  Word requests_before_start[4096];
  sampler::mpi::CallCounter counter;
};

[[gnu::noinline]] ThreadCounts* first_counts(Thread* thread) {
  if (thread != nullptr) thread->mpi_counts = sampler::map_private(sizeof(ThreadCounts));
  if (thread != nullptr && thread->mpi_counts != nullptr)
    return static_cast<ThreadCounts*>(thread->mpi_counts);
  if (sampler::Process* const process = profiled_process()) process->segment.count(Loss::mpi_uncounted);
  return nullptr;
}

int request_count(Arguments arguments) {
  return arguments.word<'R'>() == 0 ? 0 : arguments.has<'i'>() ? arguments.integer<'i'>() : 1;
}

// One call that has succeeded.
struct FinishedCall {
  Library& library;
  const Arguments arguments;
  Thread& thread;
  Handles& handles;
  sampler::mpi::CallCounter& counter;
  std::span<const Word> requests_before_start;

  [[gnu::always_inline]] Traffic start_requests() const {
    Traffic total{.pattern = Pattern::post};
    const int count = request_count(arguments);
    for (int index = 0; index < count; ++index) {
      const Word request = library.abi.handle_in(arguments.pointer<'R'>(), index);
      const Word before = index < std::ssize(requests_before_start) ? requests_before_start[index] : request;
      const Posting posting = library.persistent.find(before);
      if (request != before) library.persistent.remember(request, posting);
      counter.note_posted(posting.traffic);
      if (posting.sends_message) counter.count_message(thread, posting.destination, posting.traffic.sent);
      total.size = std::max(total.size, posting.traffic.size);
      total.sent += posting.traffic.sent;
      total.incoming += posting.traffic.incoming;
    }
    total.messages = std::max(count, 1);
    return total;
  }

  [[gnu::always_inline]] void measure(Traffic& traffic) const {
    const Operation operation = arguments.call.operation;
    bool sends_message = false;
    std::int32_t destination = 0;
    if (operation == Operation::point_to_point) {
      measure_point_to_point(arguments, handles, traffic);
      sends_message = arguments.has<'d'>() && arguments.integer<'d'>() != library.abi.proc_null;
      if (sends_message)
        destination = handles.world_rank(library.abi.handle(arguments.word<'m'>()), arguments.integer<'d'>());
    } else if (operation >= Operation::barrier) {
      measure_collective(arguments, handles, traffic);
    } else if (operation == Operation::one_sided) {
      measure_one_sided(arguments, handles, traffic);
    } else if (operation == Operation::file_access) {
      measure_file_access(arguments, handles, traffic);
    } else if (operation == Operation::start) {
      traffic = start_requests();
    }

    if (arguments.call.form == Form::persistent) [[unlikely]] {
      const Word request = library.abi.handle_in(arguments.pointer<'q'>());
      if (!library.persistent.remember(request, {traffic, sends_message, destination}))
        thread.process->segment.count(Loss::mpi_uncounted);
      traffic = {};
      return;
    }
    if (sends_message) counter.count_message(thread, destination, traffic.sent);
    if (arguments.call.form == Form::nonblocking || operation == Operation::one_sided)
      counter.note_posted(traffic);
  }
};

// That of the operation once it completes.
Pattern pattern_of(Operation operation) {
  if (operation >= Operation::barrier || operation == Operation::window_sync) return Pattern::collective;
  const bool is_between_two = operation == Operation::point_to_point || operation == Operation::complete ||
                              operation == Operation::one_sided;
  return is_between_two ? Pattern::point_to_point : Pattern::local;
}

[[gnu::always_inline]] inline int count_call(Library& library, const Arguments arguments,
                                             const sampler::Caller& caller) {
  void* const function = reinterpret_cast<void*>(caller.function);
  Thread* const thread = sampler::current_thread();
  auto* counts = static_cast<ThreadCounts*>(thread != nullptr ? thread->mpi_counts : nullptr);
  if (counts == nullptr) [[unlikely]]
    counts = first_counts(thread);
  if (counts == nullptr || counts->is_inside_call(*thread, caller)) return arguments.pass_to(function);

  const Call& call = arguments.call;
  const bool is_sized = library.abi.is_known();
  Handles& handles = counts->handles[&library - libraries];
  Abi::Status status;
  if (is_sized) {
    handles.begin_call(library);
    for (int index = 0; call.operation == Operation::start && index < request_count(arguments) &&
                        index < std::ssize(counts->requests_before_start);
         ++index)
      counts->requests_before_start[index] = library.abi.handle_in(arguments.pointer<'R'>(), index);
    // Only the status tells how much arrived.
    if (arguments.has<'S'>() && arguments.word<'S'>() == library.abi.status_ignore) {
      status = {};
      arguments.word<'S'>() = reinterpret_cast<Word>(&status);
    }
  }
  counts->outer_stack_pointer = caller.stack_pointer;
  counts->outer_return_address = caller.return_address;
  counts->outer_thread = thread->slot->facts.serial;
  sampler::mpi::CallCounter& counter = counts->counter;
  const auto entry = counter.enter(*thread, caller);
  enter_mpi_call(*thread, caller, entry.node, arguments, library.abi,
                 is_sized && arguments.has<'R'>() ? request_count(arguments) : 0);
  const int result = arguments.pass_to(function);
  // A callback may have forked, and returned in the child.
  if (thread != sampler::current_thread()) [[unlikely]]
    return result;
  const sampler::Nanos end = counter.stop_clock(*thread, entry);
  counts->outer_stack_pointer = 0;

  Traffic traffic{.pattern = pattern_of(call.operation), .is_sized = is_sized};
  if (result == 0 && arguments.has<'f'>() && *arguments.pointer<'f', int>() == 0) {
    traffic.pattern = Pattern::failed_poll;
  } else if (result == 0) {
    traffic.completes = call.operation == Operation::complete || call.operation == Operation::window_sync;
    traffic.is_send = arguments.has<'d'>() && !arguments.has<'s'>();
    if (is_sized && !traffic.completes)
      FinishedCall{library, arguments, *thread, handles, counter, counts->requests_before_start}.measure(
          traffic);
  }
  const bool posts = call.form == Form::nonblocking || call.operation == Operation::one_sided;
  if (posts && traffic.pattern != Pattern::local) traffic.pattern = Pattern::post;
  if (call.form == Form::persistent) traffic.pattern = Pattern::local;
  if (result == 0 && is_sized) {
    sampler::MpiHandles& shared = thread->process->segment.mpi_handles();
    if (arguments.has<'q'>()) note_request(shared, entry.node, arguments, library.abi);
    if (arguments.has<'N'>()) note_communicator(arguments, handles, shared);
  }
  leave_mpi_call(thread->slot->call, entry.node, traffic.pattern == Pattern::failed_poll,
                 counter.follows_closely(entry));
  counter.leave(*thread, entry, end, traffic);
  return result;
}

[[gnu::noinline]] int count_any_call(Library& library, const Arguments& arguments,
                                     const sampler::Caller& caller) {
  return count_call(library, arguments, caller);
}

// Every free must be seen, also one from a callback or from a thread that is not counted.
[[gnu::noinline]] int free_handle(Library& library, const Arguments& arguments,
                                  const sampler::Caller& caller) {
  const bool is_readable = library.abi.is_known() && arguments.word<'F'>() != 0;
  const Word handle = is_readable ? library.abi.handle_in(arguments.pointer<'F'>()) : 0;
  if (arguments.call.operation == Operation::free_request) {
    library.persistent.forget(handle);
  } else {
    library.freed.note(handle);
    if (sampler::Process* const process = handle != 0 ? profiled_process() : nullptr)
      forget_communicator(handle, process->segment.mpi_handles());
  }
  const int result = count_any_call(library, arguments, caller);
  // Another thread may have learnt about it in the meantime.
  if (arguments.call.operation != Operation::free_request) library.freed.note(handle);
  return result;
}

// A copy for one function, in which the compiler knows where each argument is.
template <std::size_t call>
[[gnu::noinline, gnu::flatten]] int count_frequent_call(Library& library, Word* words,
                                                        const sampler::Caller& caller) {
  return count_call(library, Arguments(call_list.calls[call], words), caller);
}

constexpr std::size_t index_of(std::string_view name) {
  return std::ranges::find(call_list.calls, name, &Call::name) - call_list.calls.begin();
}

// clang-format off
#define OV_FREQUENT_CALLS(X)                                                                           \
  X(Send) X(Isend) X(Recv) X(Irecv) X(Sendrecv) X(Wait) X(Waitall) X(Test) X(Testall) X(Testany) X(Iprobe) \
  X(Allreduce) X(Bcast) X(Barrier)
// clang-format on

}  // namespace

int make_call(Library& library, std::size_t call, Word* words, const Word* frame) {
  const Arguments arguments(call_list.calls[call], words);
  void* const function = library.functions[call];
  if (arguments.call.operation <= Operation::pcontrol) [[unlikely]]
    return make_lifecycle_call(library, arguments, function);
  if (!library.is_counted.load(std::memory_order_acquire)) return arguments.pass_to(function);
  const sampler::Caller caller{reinterpret_cast<Word>(function), frame[1], reinterpret_cast<Word>(frame + 2)};
#define OV_FREQUENT_CASE(name)  \
  case index_of("PMPI_" #name): \
    return count_frequent_call<index_of("PMPI_" #name)>(library, words, caller);
  switch (call) {
    OV_FREQUENT_CALLS(OV_FREQUENT_CASE)
    default:
      return arguments.has<'F'>() ? free_handle(library, arguments, caller)
                                  : count_any_call(library, arguments, caller);
  }
}

void finish_counting() {
  Thread* const thread = sampler::current_thread();
  if (thread != nullptr && thread->mpi_counts != nullptr)
    static_cast<ThreadCounts*>(thread->mpi_counts)->counter.finish(*thread);
}

}  // namespace ov::interposer::mpi
