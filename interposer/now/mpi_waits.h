// Tells the collector what a thread's MPI call waits for. Before a call this only copies arguments: the
// library is not asked about a handle that it has not accepted yet.
#pragma once

#include "interposer/mpi/handles.h"

namespace ov::interposer::mpi {

void publish_constants(const Abi& abi, sampler::MpiHandles& shared);
// After a call that has made a communicator.
void note_communicator(const Arguments& arguments, Handles& handles, sampler::MpiHandles& shared);
void forget_communicator(Word handle, sampler::MpiHandles& shared);

// What a call receives or takes part in. Failing those, what it sends.
[[gnu::always_inline]] inline sampler::MpiOperation main_operation(const Arguments& arguments,
                                                                   const Abi& abi) {
  if (!arguments.has<'m'>()) return {};
  const Word communicator = abi.handle(arguments.word<'m'>());
  if (arguments.has<'s'>())
    return {communicator, arguments.integer<'s'>(), arguments.integer<'G'>(), 0, OperationKind::receive};
  if (arguments.has<'d'>())
    return {communicator, arguments.integer<'d'>(), arguments.integer<'g'>(), 0, OperationKind::send};
  return {communicator, arguments.has<'r'>() ? arguments.integer<'r'>() : -1, -1, 0,
          OperationKind::collective};
}

[[gnu::always_inline]] inline void enter_mpi_call(sampler::Thread& thread, const sampler::Caller& caller,
                                                  std::uint32_t node, const Arguments& arguments,
                                                  const Abi& abi, int request_count) {
  sampler::CallState& state = thread.slot->call;
  const bool names_requests = request_count > 0 && arguments.call.operation == Operation::complete;
  state.request_count = names_requests ? request_count : 0;
  if (names_requests) {
    const int stored = std::min<int>(request_count, sampler::CallState::max_requests);
    for (int index = 0; index < stored; ++index)
      state.requests[index] = abi.handle_in(arguments.pointer<'R'>(), index);
  } else {
    const bool can_wait = abi.is_known() && arguments.call.form == Form::blocking;
    state.operations[0] = can_wait ? main_operation(arguments, abi) : sampler::MpiOperation{};
    // All ranks make the world's collectives in one order, so a number tells who has passed one. Only a group
    // makes some of the calls that return a communicator.
    if (sampler::MpiOperation& operation = state.operations[0]; operation.kind == OperationKind::collective &&
                                                                operation.communicator == abi.comm_world &&
                                                                !arguments.has<'N'>()) {
      operation.tag =
          static_cast<std::int32_t>(++thread.process->segment.mpi_handles().children_of_world & INT32_MAX);
    }
    state.operations[1].kind = OperationKind::none;
    if (can_wait && arguments.has<'s'>() && arguments.has<'d'>()) {
      state.operations[1] = {abi.handle(arguments.word<'m'>()), arguments.integer<'d'>(),
                             arguments.integer<'g'>(), 0, OperationKind::send};
    }
  }
  state.name[0] = '\0';
  thread.waits.call_stack_pointer = caller.stack_pointer;
  state.enter({sampler::CallKind::mpi, node});
}

// After a call that has returned a request.
[[gnu::always_inline]] inline void note_request(sampler::MpiHandles& shared, std::uint32_t node,
                                                const Arguments& arguments, const Abi& abi) {
  const auto request = static_cast<std::uint32_t>(abi.handle_in(arguments.pointer<'q'>()));
  sampler::MpiHandles::Post& post = shared.post_of(request);
  post = {request, main_operation(arguments, abi)};
  post.operation.node = node;
}

// `follows_closely` says that the thread did no work since its last MPI call.
[[gnu::always_inline]] inline void leave_mpi_call(sampler::CallState& state, std::uint32_t node,
                                                  bool is_failed_poll, bool follows_closely) {
  if (is_failed_poll) {
    state.poll_runs += state.failed_polls == 0;
    state.failed_polls = std::max(state.failed_polls + 1, 1U);
    state.spaced_polls += !follows_closely;
    state.poll_node = node;
  } else {
    state.failed_polls = 0;
  }
  state.set_current({});
}

}  // namespace ov::interposer::mpi
