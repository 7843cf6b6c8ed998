// A communicator's handle differs from rank to rank, but its members can work out a common id. All ranks of a
// parent make its children in the same order, and the children of one call have different first members. So
// the id is a hash of the parent's id, the number of the call, and the world rank of the first member. Each
// rank publishes its own rank under that id, from which a report has the whole list of members.
#include "interposer/now/mpi_waits.h"

namespace ov::interposer::mpi {
namespace {

using sampler::combine_keys;
using sampler::MpiHandles;

// Stands in a slot while it is filled in.
constexpr Word being_added = 1;

MpiHandles::Communicator* find_communicator(Word handle, MpiHandles& shared) {
  const std::size_t used = std::min<std::size_t>(shared.communicators_used, std::size(shared.communicators));
  MpiHandles::Communicator* const found =
      std::find_if(shared.communicators, shared.communicators + used,
                   [&](const MpiHandles::Communicator& each) { return each.handle == handle; });
  return found != shared.communicators + used ? found : nullptr;
}

// Tells this call from all others that make communicators, in the same way on each rank that takes part.
std::uint64_t number_call(const Arguments& arguments, const Abi& abi, MpiHandles& shared) {
  const std::string_view name = arguments.call.name();
  // Only the members make these calls.
  if (!arguments.has<'m'>() || name == "PMPI_Comm_create_group") return 0;
  const Word parent = abi.handle(arguments.word<'m'>());
  if (parent == abi.comm_world) return combine_keys(1, ++shared.children_of_world);
  MpiHandles::Communicator* const known = find_communicator(parent, shared);
  return known != nullptr ? combine_keys(known->id, ++known->children) : 0;
}

}  // namespace

void publish_constants(const Abi& abi, MpiHandles& shared) {
  shared.world = abi.comm_world;
  shared.null_rank = abi.proc_null;
  shared.null_request = static_cast<std::uint32_t>(abi.request_null);
  shared.complete_mask = abi.complete_request_mask;
  shared.complete_request = static_cast<std::uint32_t>(abi.complete_request);
}

void note_communicator(const Arguments& arguments, Handles& handles, MpiHandles& shared) {
  const Abi& abi = handles.abi();
  const std::uint64_t call = number_call(arguments, abi, shared);
  const Word handle = abi.handle_in(arguments.pointer<'N'>());
  if (handle == abi.comm_null) return;
  forget_communicator(handle, shared);
  const Communicator facts = handles.communicator(handle);
  if (facts.is_inter || facts.size == 0) return;
  const std::int32_t first = handles.world_rank(handle, 0);
  // With no number, the last member and the size must serve.
  const std::uint64_t origin = call != 0 ? call : combine_keys(handles.world_rank(handle, facts.size - 1), 0);
  for (std::uint32_t index = 0; index < std::size(shared.communicators); ++index) {
    MpiHandles::Communicator& slot = shared.communicators[index];
    if (Word vacant = 0; !slot.handle.compare_exchange_strong(vacant, being_added)) continue;
    slot.id = combine_keys(origin, std::uint64_t{static_cast<std::uint32_t>(first)} << 32 | facts.size) | 2;
    slot.rank = facts.rank;
    slot.size = facts.size;
    slot.children = 0;
    slot.handle = handle;
    for (std::uint32_t used = shared.communicators_used;
         used <= index && !shared.communicators_used.compare_exchange_weak(used, index + 1);)
      continue;
    return;
  }
}

void forget_communicator(Word handle, MpiHandles& shared) {
  if (MpiHandles::Communicator* const known = find_communicator(handle, shared)) known->handle = 0;
}

}  // namespace ov::interposer::mpi
