#include "analysis/now/awaited.h"

#include <algorithm>
#include <set>

namespace ov::analysis {

std::uint32_t AwaitedOperations::communicator(std::uint64_t world, std::uint64_t id, Now& now) {
  if (id == profile::unknown_communicator) return none;
  const auto [entry, is_new] = numbers_.try_emplace({world, id}, now.communicators.size());
  if (is_new) now.communicators.push_back({.is_world = id == profile::world_communicator});
  return entry->second;
}

void AwaitedOperations::add(const profile::NowProcess& process, std::size_t first_thread, Now& now,
                            const std::function<std::string(std::uint32_t context)>& call_of) {
  const profile::Identity& identity = process.identity;
  if (!identity.rank) return;
  const std::uint32_t world = communicator(identity.world, profile::world_communicator, now);
  std::uint32_t& world_size = now.communicators[world].size;
  world_size = std::max({world_size, identity.world_size.value_or(0), *identity.rank + 1});
  for (const profile::Membership& member : process.communicators) {
    const std::uint32_t number = communicator(identity.world, member.communicator, now);
    if (number == none || number == world) continue;
    now.communicators[number].size = std::max(now.communicators[number].size, member.size);
    // Two communicators that were given the same id can't be told apart.
    const auto [entry, is_new] = members_[number].try_emplace(member.rank, *identity.rank);
    if (entry->second != *identity.rank) entry->second = none;
  }
  for (const profile::NowOperation& operation : process.operations) {
    now.threads[first_thread + operation.thread].awaited.push_back(
        {.kind = operation.kind,
         .call = call_of(operation.context),
         .communicator = communicator(identity.world, operation.communicator, now),
         .given_peer = operation.peer,
         .tag = operation.tag});
  }
  for (std::size_t number = first_thread; number < now.threads.size(); ++number) {
    NowThread& thread = now.threads[number];
    if (const std::string& call = now.stacks[thread.stack].names.back(); call == "MPI_Finalize")
      thread.awaited = {{.kind = OperationKind::collective, .call = call, .communicator = world}};
  }
}

void AwaitedOperations::resolve(Now& now) const {
  const auto members_of = [&](std::uint32_t number) -> const NowCommunicator& {
    NowCommunicator& group = now.communicators[number];
    const auto known = members_.find(number);
    if (group.members.empty() && known != members_.end()) {
      group.members.assign(known->second.rbegin()->first + 1, none);
      for (const auto& [rank, world_rank] : known->second) group.members[rank] = world_rank;
    }
    return group;
  };
  // By communicator, call and number. A collective on the world has its number in place of a tag.
  std::map<std::tuple<std::uint32_t, std::string, std::uint32_t>, std::uint32_t> collectives;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> reached;  // By communicator and rank.
  std::vector<std::set<std::uint32_t>> arrived;
  for (NowThread& thread : now.threads) {
    for (Awaited& awaited : thread.awaited) {
      if (awaited.communicator == none) continue;
      const NowCommunicator& group = members_of(awaited.communicator);
      if (group.is_world && awaited.given_peer != none) awaited.peer = awaited.given_peer;
      if (awaited.given_peer < group.members.size() && group.members[awaited.given_peer] != none)
        awaited.peer = group.members[awaited.given_peer];
      if (awaited.kind != OperationKind::collective) continue;
      const auto [entry, is_new] =
          collectives.try_emplace({awaited.communicator, awaited.call, awaited.tag}, arrived.size());
      if (is_new) arrived.emplace_back();
      awaited.missing = entry->second;
      const std::uint32_t rank = now.processes[thread.process].rank.value_or(none);
      arrived[entry->second].insert(rank);
      if (awaited.tag != none) reached[{awaited.communicator, rank}] = awaited.tag;
    }
  }
  now.missing_ranks.resize(arrived.size());
  for (const auto& [key, number] : collectives) {
    const NowCommunicator& group = now.communicators[std::get<0>(key)];
    std::vector<std::uint32_t>& missing = now.missing_ranks[number];
    for (std::uint32_t i = 0; i < (group.is_world ? group.size : group.members.size()); ++i) {
      const std::uint32_t rank = group.is_world ? i : group.members[i];
      const auto other = reached.find({std::get<0>(key), rank});
      const bool has_passed = other != reached.end() && other->second > std::get<2>(key);
      if (rank != none && !has_passed && !arrived[number].contains(rank)) missing.push_back(rank);
    }
    std::ranges::sort(missing);
  }
}

}  // namespace ov::analysis
