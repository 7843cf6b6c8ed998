// Joins what each rank says of its communicators and its MPI calls: peers become world ranks, and each
// collective gets the members that are not in it.
#pragma once

#include <functional>
#include <map>

#include "analysis/now/now_model.h"

namespace ov::analysis {

class AwaitedOperations {
 public:
  // For the last of now.processes, whose threads begin at `first_thread`.
  void add(const profile::NowProcess& process, std::size_t first_thread, Now& now,
           const std::function<std::string(std::uint32_t context)>& call_of);
  // After all processes.
  void resolve(Now& now) const;

 private:
  std::uint32_t communicator(std::uint64_t world, std::uint64_t id, Now& now);

  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint32_t> numbers_;  // By world and id.
  std::map<std::uint32_t, std::map<std::uint32_t, std::uint32_t>>
      members_;  // By communicator and rank in it.
};

}  // namespace ov::analysis
