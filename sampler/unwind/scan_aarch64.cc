// Follows AArch64 code to a return, noting where x29 and x30 are loaded from. scan.h has the idea. The stack
// pointer may be set from x29; whatever moves it in another way ends the attempt.
#if defined(__aarch64__)

#include <csignal>

#include "sampler/segment.h"
#include "sampler/unwind/scan.h"

namespace ov::sampler::arch {
namespace {

constexpr int scan_length = 4096;
constexpr std::uint32_t load_sigreturn_number = 0xd2801168, supervisor_call = 0xd4000001;
constexpr std::uint32_t push_for_lazy_binding = 0xa9bf7bf0;  // stp x16, x30, [sp, -16]!

struct Instruction {
  std::uint32_t word;

  bool is(std::uint32_t mask, std::uint32_t pattern) const { return (word & mask) == pattern; }
  int field(int lowest, int width) const { return static_cast<int>(word >> lowest & ((1U << width) - 1)); }
  int signed_field(int lowest, int width) const {
    return static_cast<std::int32_t>(word << (32 - lowest - width)) >> (32 - width);
  }
  bool is_direct_call() const { return is(0xfc000000, 0x94000000); }
  bool is_indirect_call() const { return is(0xfefff000, 0xd63f0000); }
  int target() const { return field(0, 5); }
  int base() const { return field(5, 5); }
};

class CodeReader {
 public:
  explicit CodeReader(MemoryReader& memory) : memory_(memory) {}

  // What can't be read is 0, which is an undefined instruction.
  Instruction at(std::uint64_t address) {
    std::uint32_t word = 0;
    return {address % 4 == 0 && memory_.read(address, word) ? word : 0};
  }

  bool is_signal_trampoline(std::uint64_t pc) {
    return at(pc).word == load_sigreturn_number && at(pc + 4).word == supervisor_call;
  }

  // A goroutine's first function seems to have been called from runtime.goexit, which is: mov x0, x0; bl.
  bool is_goroutine_root(std::uint64_t pc) {
    return at(pc - 4).word == 0xaa0003e0 && at(pc).is_direct_call();
  }

 private:
  MemoryReader& memory_;
};

// Where the value that a register will hold is now. Offsets are from the present stack pointer.
struct Whereabouts {
  enum : std::uint8_t { same_register, on_stack, lost } kind;
  int offset;
};

class EpilogueScan {
 public:
  EpilogueScan(CodeReader& code, bool in_call) : code_(code) {
    if (in_call) link().now = {Whereabouts::lost};
  }

  Rule run(std::uint64_t address, std::uint64_t coin) {
    for (int step = 0; step < scan_length; ++step) {
      const Instruction next = code_.at(address);
      int distance = 1;
      if (next.is(0xfffff81f, 0xd65f0000) || next.is(0xfffffbff, 0xd65f0bff)) {  // ret, retaa, retab
        return next.base() >= return_column ? rule() : Rule{};
      } else if (next.is(0xffffffdf, 0xd61f0200)) {  // br x16 or x17, which are for tail calls
        if (code_.at(address - 16).word == push_for_lazy_binding) moved_ += 16;
        return rule();
      } else if (next.is_direct_call() || next.is_indirect_call()) {
        link().now = {Whereabouts::lost};
      } else if (next.is(0xfc000000, 0x14000000)) {  // b
        distance = next.signed_field(0, 26);
      } else if (next.is(0xff000000, 0x54000000) || next.is(0x7c000000, 0x34000000)) {  // b.cond, cbz, tbz
        coin = mix(coin + step);
        if (coin >> 63) distance = next.signed_field(5, next.is(0x7e000000, 0x36000000) ? 14 : 19);
      } else if (!follow(next)) {
        break;
      }
      address += std::int64_t{4} * distance;
    }
    return {};
  }

 private:
  struct Tracked {
    Whereabouts now{Whereabouts::same_register};
    Whereabouts stored{};  // What a store that is still to come puts at `stored_at`.
    int stored_at = -1;
  };

  Tracked& link() { return tracked_[return_column - fp]; }

  bool follow(Instruction next) {
    if (next.is(0x3a000000, 0x28000000)) {  // ldp, stp
      const bool is_vector = next.field(26, 1) != 0;
      const int size = 4 << (is_vector ? next.field(30, 2) : next.field(31, 1));
      const int offset = next.signed_field(15, 7) * size;
      const int start = next.field(23, 2) == 1 ? 0 : offset;
      transfer(next, next.target(), start);
      transfer(next, next.field(10, 5), start + size);
      if (next.base() == sp && next.field(23, 1) != 0) moved_ += offset;
    } else if (next.is(0x3b200000, 0x38000000)) {  // ldr, str: unscaled or indexed
      const int offset = next.signed_field(12, 9);
      transfer(next, next.target(), next.field(10, 2) == 1 ? 0 : offset);
      if (next.base() == sp && next.field(10, 1) != 0) moved_ += offset;
    } else if (next.is(0xfb800000, 0xf9000000)) {  // ldr, str: scaled
      transfer(next, next.target(), next.field(10, 12) * 8);
    } else if (next.is(0xbf8003ff, 0x910003ff)) {  // add, sub sp, sp, #n
      moved_ += (next.field(30, 1) != 0 ? -1 : 1) * (next.field(10, 12) << 12 * next.field(22, 1));
      return moved_ > -(1 << 28) && moved_ < 1 << 28;
    } else if (next.is(0xbfc003ff, 0x910003bf)) {  // add, sub sp, x29, #n
      return rebase((next.field(30, 1) != 0 ? -1 : 1) * next.field(10, 12));
    } else if (next.is(0xffe0ffff, 0xaa0003fe)) {  // mov x30, xn
      link().now = {Whereabouts::lost};
    } else {
      may_set_fp_ = may_set_fp_ || next.target() == fp;
      const bool sets_sp = next.is(0x3f80001f, 0x1100001f) || next.is(0x3fe0001f, 0x0b20001f) ||  // add, sub
                           (next.is(0x1f80001f, 0x1200001f) && next.field(29, 2) != 3) ||         // and, orr
                           next.is(0xffa0f01f, 0x0420501f) || next.is(0xbe8003e0, 0x0c8003e0);   // addvl, ld1
      const bool leaves = next.is(0xfe000000, 0xd6000000) || next.is(0xffe00000, 0xd4200000) ||  // br, brk
                          next.is(0xffff0000, 0);
      return !sets_sp && !leaves;
    }
    return true;
  }

  // From here on offsets are from the present x29, so none may have been noted yet.
  bool rebase(int offset) {
    const auto is_placed = [](const Tracked& each) {
      return each.now.kind == Whereabouts::on_stack || each.stored_at != -1;
    };
    if (may_set_fp_ || tracked_[0].now.kind != Whereabouts::same_register || is_placed(tracked_[0]) ||
        is_placed(link())) {
      return false;
    }
    base_ = fp;
    moved_ = offset;
    return true;
  }

  void transfer(Instruction access, int number, int offset) {
    if (access.field(26, 1) != 0 || (number != fp && number != return_column)) return;
    Tracked& tracked = tracked_[number - fp];
    const bool is_load = access.field(22, 1) != 0;
    const int at = moved_ + offset;
    if (access.base() != sp) {
      if (is_load) tracked.now = {Whereabouts::lost};
    } else if (is_load) {
      tracked.now = at == tracked.stored_at ? tracked.stored : Whereabouts{Whereabouts::on_stack, at};
    } else if (tracked.stored_at == -1) {
      tracked.stored = tracked.now;
      tracked.stored_at = at;
    }
  }

  Rule rule() {
    const Whereabouts frame = tracked_[0].now, returns = link().now;
    const auto is_known = [&](Whereabouts value) {
      return value.kind == Whereabouts::same_register ||
             (value.kind == Whereabouts::on_stack && value.offset >= 0 && value.offset < moved_);
    };
    if (moved_ < 0 || !is_known(frame) || !is_known(returns)) return {};
    const bool by_register = returns.kind == Whereabouts::same_register;
    Rule rule{.kind = Rule::Kind::simple,
              .base = base_,
              .returns_by_register = by_register,
              .offset = moved_,
              .return_offset = by_register ? return_column : returns.offset - moved_};
    const bool fits = frame.kind != Whereabouts::on_stack ||
                      rule.set_saved(std::size(preserved) - 1, frame.offset - moved_);
    return fits ? rule : Rule{};
  }

  CodeReader& code_;
  std::uint8_t base_ = sp;
  bool may_set_fp_ = false;
  int moved_ = 0;
  Tracked tracked_[2];
};

}  // namespace

// libomp calls every region's body from a hand-written function whose table has one row, although the
// function pushes a frame record.
bool is_false_first_row(std::uint64_t start, std::uint64_t end, MemoryReader& memory) {
  CodeReader code(memory);
  if (code.at(start).is(0xfffff01f, 0xd503201f)) start += 4;            // bti, paciasp
  return start + 4 < end && code.at(start).is(0xffc07fff, 0xa9807bfd);  // stp x29, x30, [sp, -n]!
}

Rule rule_from_code(std::uint64_t pc, bool in_call, int attempt, MemoryReader& memory) {
  CodeReader code(memory);
  if (code.is_signal_trampoline(pc) || code.is_signal_trampoline(pc - 4))
    return {.kind = Rule::Kind::signal_return};
  if (in_call && code.is_goroutine_root(pc)) return {.kind = Rule::Kind::root};
  return EpilogueScan(code, in_call).run(pc, attempt + 1);
}

std::optional<std::uint64_t> call_before(std::uint64_t return_address, MemoryReader& memory) {
  CodeReader code(memory);
  const Instruction call = code.at(return_address - 4);
  if (call.is_direct_call()) return return_address - 4 + std::int64_t{4} * call.signed_field(0, 26);
  if (call.is_indirect_call() || code.is_signal_trampoline(return_address) ||
      code.is_goroutine_root(return_address))
    return 0;
  return std::nullopt;
}

// The kernel's frame is a siginfo_t and a ucontext_t, whose registers are in the order of ours.
bool step_over_signal(Registers& registers, StackReader& stack) {
  const std::uint64_t saved = registers.at[sp] + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
  for (int number = 0; number < register_count; ++number) {
    if (!stack.read(saved + number * sizeof(std::uint64_t), registers.at[number])) return false;
  }
  return true;
}

}  // namespace ov::sampler::arch

#endif
