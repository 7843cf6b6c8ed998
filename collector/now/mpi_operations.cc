#include "collector/now/mpi_operations.h"

#include <span>

namespace ov::collector {
namespace {

using sampler::MpiHandles;

std::span<const MpiHandles::Communicator> communicators_in(const MpiHandles& handles) {
  return {handles.communicators,
          std::min<std::size_t>(handles.communicators_used, std::size(handles.communicators))};
}

std::uint64_t communicator_id(const MpiHandles& handles, std::uint64_t handle) {
  if (handle == 0) return profile::unknown_communicator;
  if (handle == handles.world) return profile::world_communicator;
  for (const MpiHandles::Communicator& communicator : communicators_in(handles)) {
    if (communicator.handle == handle) return communicator.id;
  }
  return profile::unknown_communicator;
}

// In every MPI, wildcards are negative.
std::uint32_t unless_wildcard(std::int32_t number) {
  return number < 0 ? profile::none : number;
}

}  // namespace

void add_operations(const sampler::CallState& call, MpiHandles& handles, profile::NowProcess& process,
                    const std::function<std::uint32_t(std::uint32_t node)>& context_of) {
  profile::NowThread& thread = process.threads.back();
  const auto add = [&](const sampler::MpiOperation& operation, std::uint32_t context) {
    if (operation.kind == OperationKind::none || operation.kind >= OperationKind::count) return;
    if (operation.kind != OperationKind::collective && operation.peer == handles.null_rank) return;
    process.operations.push_back({static_cast<std::uint32_t>(process.threads.size() - 1), operation.kind,
                                  communicator_id(handles, operation.communicator),
                                  unless_wildcard(operation.peer), unless_wildcard(operation.tag), context});
  };
  if (call.request_count == 0) {
    for (const sampler::MpiOperation& operation : call.operations) add(operation, thread.context);
    return;
  }
  const std::uint32_t stored = std::min(call.request_count, sampler::CallState::max_requests);
  thread.has_requests = true;
  thread.unknown_requests = call.request_count - stored;
  for (const std::uint32_t request : std::span(call.requests, stored)) {
    if (request == handles.null_request || (request & handles.complete_mask) == handles.complete_request)
      continue;
    const MpiHandles::Post post = handles.post_of(request);
    if (post.request == request && post.operation.kind != OperationKind::none) {
      add(post.operation, context_of(post.operation.node));
    } else {
      ++thread.unknown_requests;
    }
  }
}

profile::Table<profile::Membership> read_memberships(const MpiHandles& handles) {
  constexpr std::int32_t largest_size = 1 << 24;
  profile::Table<profile::Membership> memberships;
  for (const MpiHandles::Communicator& communicator : communicators_in(handles)) {
    const std::int32_t rank = communicator.rank, size = communicator.size;
    if (communicator.handle != 0 && rank >= 0 && rank < size && size <= largest_size)
      memberships.push_back(
          {communicator.id, static_cast<std::uint32_t>(rank), static_cast<std::uint32_t>(size)});
  }
  return memberships;
}

}  // namespace ov::collector
