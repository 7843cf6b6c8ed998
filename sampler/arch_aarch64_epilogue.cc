// Rules for AArch64 code that has no unwind table: the vDSO, the PLT, linkers' veneers, and hand-written
// kernels such as OpenBLAS's.
//
// The frame record is no guide, since a leaf has none, and following it would silently skip the leaf's
// caller. Instead the code is followed to a return, noting how far the stack pointer moves and where x29 and
// x30 are loaded from. All paths to a return agree on that, so conditional branches are taken at random,
// which also leaves every loop. The stack pointer may be set from x29; whatever moves it in another way ends
// the attempt.
#if defined(__aarch64__)

#include "sampler/segment.h"
#include "sampler/system.h"

namespace ov::sampler::arch {
namespace {

constexpr int scan_attempts = 4, scan_length = 4096;
constexpr std::uint32_t load_sigreturn_number = 0xd2801168, supervisor_call = 0xd4000001;
constexpr std::uint32_t push_for_lazy_binding = 0xa9bf7bf0;  // stp x16, x30, [sp, -16]!

struct Instruction {
  std::uint32_t word;

  bool is(std::uint32_t mask, std::uint32_t pattern) const { return (word & mask) == pattern; }
  int field(int lowest, int width) const { return static_cast<int>(word >> lowest & ((1U << width) - 1)); }
  int signed_field(int lowest, int width) const {
    return static_cast<std::int32_t>(word << (32 - lowest - width)) >> (32 - width);
  }
  int target() const { return field(0, 5); }
  int base() const { return field(5, 5); }
};

class CodeReader {
 public:
  // What can't be read is 0, which is an undefined instruction.
  Instruction at(std::uint64_t address) {
    std::uint64_t pair = 0;
    memory_.read(address & ~std::uint64_t{7}, pair);
    return {static_cast<std::uint32_t>(pair >> address % 8 * 8)};
  }

 private:
  StackBounds nothing_direct_{};
  StackReader memory_{nothing_direct_, 0};
};

// Where the value that a register will hold is now. Offsets are from the present stack pointer.
struct Whereabouts {
  enum : std::uint8_t { same_register, on_stack, lost } place;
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
      } else if (next.is(0xfc000000, 0x94000000) || next.is(0xfefff000, 0xd63f0000)) {  // bl, blr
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
      return each.now.place == Whereabouts::on_stack || each.stored_at != -1;
    };
    if (may_set_fp_ || tracked_[0].now.place != Whereabouts::same_register || is_placed(tracked_[0]) ||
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
    const int place = moved_ + offset;
    if (access.base() != sp) {
      if (is_load) tracked.now = {Whereabouts::lost};
    } else if (is_load) {
      tracked.now = place == tracked.stored_at ? tracked.stored : Whereabouts{Whereabouts::on_stack, place};
    } else if (tracked.stored_at == -1) {
      tracked.stored = tracked.now;
      tracked.stored_at = place;
    }
  }

  Rule rule() {
    const Whereabouts frame = tracked_[0].now, returns = link().now;
    const auto is_known = [&](Whereabouts value) {
      return value.place == Whereabouts::same_register ||
             (value.place == Whereabouts::on_stack && value.offset >= 0 && value.offset < moved_);
    };
    if (moved_ < 0 || !is_known(frame) || !is_known(returns)) return {};
    const bool by_register = returns.place == Whereabouts::same_register;
    return {.kind = Rule::Kind::simple,
            .returns_by_register = by_register,
            .saved_fp =
                frame.place == Whereabouts::on_stack ? Rule::SavedFp::at_frame_address : Rule::SavedFp::no,
            .base = base_,
            .offset = moved_,
            .return_offset = by_register ? return_column : returns.offset - moved_,
            .fp_offset = frame.offset - moved_};
  }

  CodeReader& code_;
  std::uint8_t base_ = sp;
  bool may_set_fp_ = false;
  int moved_ = 0;
  Tracked tracked_[2];
};

}  // namespace

bool runs_past_push(std::uint64_t start, std::uint64_t end) {
  CodeReader code;
  if (code.at(start).is(0xfffff01f, 0xd503201f)) start += 4;            // bti, paciasp
  return start + 4 < end && code.at(start).is(0xffc07fff, 0xa9807bfd);  // stp x29, x30, [sp, -n]!
}

Rule rule_from_code(std::uint64_t address) {
  CodeReader code;
  // A caller is looked up one byte before its return address.
  const std::uint64_t next = (address + 3) & ~std::uint64_t{3};
  for (const std::uint64_t start : {next, next - 4}) {
    if (code.at(start).word == load_sigreturn_number && code.at(start + 4).word == supervisor_call) {
      return {.kind = Rule::Kind::signal_return};
    }
  }
  for (int attempt = 1; attempt <= scan_attempts; ++attempt) {
    const Rule rule = EpilogueScan(code, next != address).run(next, attempt);
    if (rule.kind != Rule::Kind::unknown) return rule;
  }
  return {};
}

}  // namespace ov::sampler::arch

#endif
