// Turns the handles that a thread's MPI call names into operations that can be compared between ranks.
#pragma once

#include <functional>

#include "profile/now/now.h"
#include "sampler/now/layout.h"

namespace ov::collector {

// For the last of process.threads.
void add_operations(const sampler::CallState& call, sampler::MpiHandles& handles,
                    profile::NowProcess& process,
                    const std::function<std::uint32_t(std::uint32_t node)>& context_of);

profile::Table<profile::Membership> read_memberships(const sampler::MpiHandles& handles);

}  // namespace ov::collector
