// A signal handler may interrupt one of our wrappers, call fork, and return in the child. The wrapper then
// goes on with pointers into its parent's profile, which a child doesn't have.
//
// Such a child gets a stand-in at the same addresses: copies of the Process and the Thread, and private
// zeroed memory in place of what they share with the collector and the kernel. The wrapper finishes on that,
// and what it records is never read.
#pragma once

#include "sampler/process.h"

namespace ov::interposer {

// Call this before a fork, and one of the others after it. `process` may be null.
void save_for_interrupted_wrapper(sampler::Process* process);
void drop_saved_in_parent();
// False if no wrapper was interrupted, so that the parent's Process may be unmapped.
bool restore_saved_in_child();

}  // namespace ov::interposer
