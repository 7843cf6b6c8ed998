#pragma once

#include <cstdint>

namespace ov::interposer {

// libomp knows a region by the return address of its call. Where a function ends with its `parallel`
// construct, clang jumps to the runtime instead, and that address is in the function's caller. Given the last
// byte of the call that the runtime saw, this returns the last byte of that jump, or else its argument.
std::uint64_t construct_behind(std::uint64_t call, std::uint64_t fork_function);

}  // namespace ov::interposer
