#if defined(__aarch64__)

#include "interposer/tail_call.h"

namespace ov::interposer {

// The jump is not looked for here. The report names the region after its body, once that has a sample.
std::uint64_t construct_behind(std::uint64_t call, std::uint64_t) {
  return call;
}

}  // namespace ov::interposer

#endif
