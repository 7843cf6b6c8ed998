// A sampled thread always has an alternate signal stack, since its own may have no room for a signal. That is
// the application's, if it has set one that is large enough, and else ours, which it doesn't see.
#pragma once

#include <cstddef>

namespace ov::interposer {

void offer_signal_stack(char* stack, std::size_t size);
bool is_on_applications_signal_stack();
// False if the thread is running on it.
bool drop_signal_stack();

}  // namespace ov::interposer
