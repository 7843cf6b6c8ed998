// Follows x86-64 code to a return. scan.h has the idea.
#if defined(__x86_64__)

#include <span>

#include "sampler/segment.h"
#include "sampler/unwind/decode_x86_64.h"
#include "sampler/unwind/scan.h"

namespace ov::sampler::arch {
namespace {

constexpr int scan_length = 8192;

// The processor's numbers for the registers, and DWARF's for each of those.
constexpr int rsp = 4, rbp = 5;
constexpr std::uint8_t dwarf_numbers[16] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr int preserved_registers[] = {3, rbp, 12, 13, 14, 15};  // In the order of arch::preserved.

// A value, in terms of the registers and the memory as they are at the start of the scan.
struct Value {
  enum Kind : std::uint8_t { lost, sum, loaded } kind = lost;  // `base` plus `offset`, or the word there.
  int base = 0;
  std::int64_t offset = 0;

  Value plus(std::int64_t more) const { return kind == sum ? Value{sum, base, offset + more} : Value{}; }
  bool operator==(const Value&) const = default;
};

class ReturnScan {
 public:
  ReturnScan(MemoryReader& code, bool in_call) : code_(code) {
    for (int number = 0; number < 16; ++number) registers_[number] = {Value::sum, number, 0};
    if (in_call) note_call();
  }

  Rule run(std::uint64_t address, std::uint64_t coin) {
    for (int step = 0; step < scan_length; ++step) {
      const X86Instruction next = decode_x86(address, code_);
      if (next.next == 0) break;
      address = next.next;
      if (next.is_vector || next.map > 1) continue;
      const int opcode = next.map << 8 | next.opcode;
      const bool jumps_indirectly = opcode == 0xff && next.extension == 4;
      // A jump through the global offset table is a tail call. Another may go through a table of cases.
      if (opcode == 0xc3 || (jumps_indirectly && next.is_pc_relative)) return rule();
      const bool traps = opcode == 0xcc || opcode == 0xf4 || opcode == 0x10b || opcode == 0xc2;
      if (jumps_indirectly || traps) break;

      const bool is_padding = opcode == 0x90 || opcode == 0x11f || opcode == 0x11e;
      may_be_next_function_ = may_be_next_function_ || (is_padding && is_just_after_call_);
      is_just_after_call_ = false;
      if (opcode == 0xe9 || opcode == 0xeb) {
        address += next.immediate;
      } else if (opcode >> 4 == 0x07 || opcode >> 4 == 0x18) {
        coin = mix(coin + step + 1);
        // Going backwards mostly repeats a loop.
        if (coin >> 61 < (next.immediate < 0 ? 2U : 4U)) address += next.immediate;
      } else if (opcode == 0xe8 || (opcode == 0xff && next.extension == 2)) {
        note_call();
      } else if (next.map == 0) {
        follow(next);
      }
    }
    return {};
  }

 private:
  struct Store {
    Value address, value;
  };

  void note_call() {
    for (const int number : {0, 1, 2, 6, 7, 8, 9, 10, 11}) registers_[number] = {};
    if (sp_at_call_.kind == Value::lost || registers_[rsp] != sp_at_call_) {
      sp_at_earlier_call_ = sp_at_call_;
      sp_at_call_ = registers_[rsp];
    }
    if (sp_at_first_call_.kind == Value::lost) sp_at_first_call_ = registers_[rsp];
    is_just_after_call_ = true;
  }

  Value load(Value address) const {
    if (address.kind != Value::sum) return {};
    for (const Store& store : std::span(stores_, store_count_)) {
      if (store.address == address) return store.value;
    }
    return {Value::loaded, address.base, address.offset};
  }

  void store(Value address, Value value) {
    for (Store& store : std::span(stores_, store_count_)) {
      if (store.address == address) return static_cast<void>(store.value = value);
    }
    // Most stores are of data, which nothing here will load.
    const bool matters = address.kind == Value::sum && value.kind != Value::lost;
    if (matters && store_count_ < std::size(stores_)) stores_[store_count_++] = {address, value};
  }

  void move_stack(std::int64_t bytes) {
    registers_[rsp] = registers_[rsp].plus(bytes);
    may_be_next_function_ = may_be_next_function_ || (bytes < 0 && sp_at_call_.kind != Value::lost);
  }
  void push(Value value) {
    move_stack(-8);
    store(registers_[rsp], value);
  }
  Value pop() {
    const Value value = load(registers_[rsp]);
    move_stack(8);
    return value;
  }

  // Instructions that aren't listed change neither the stack pointer nor a register that a frame hangs on.
  void follow(const X86Instruction& next) {
    const std::uint8_t opcode = next.opcode;
    const bool has_base = next.base != X86Instruction::no_register;
    const Value operand = has_base && next.is_wide ? registers_[next.base].plus(next.displacement) : Value{};
    if (opcode >> 3 == 0x50 >> 3) {
      push(registers_[next.opcode_register]);
    } else if (opcode >> 3 == 0x58 >> 3) {
      registers_[next.opcode_register] = pop();
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
               (opcode == 0xff && next.extension == 6)) {
      push({});
    } else if (opcode == 0x9d || opcode == 0x8f) {
      pop();
    } else if (opcode == 0xc9) {  // leave
      registers_[rsp] = registers_[rbp];
      registers_[rbp] = pop();
    } else if (opcode == 0x8d) {  // lea
      registers_[next.reg] = operand;
    } else if (opcode == 0x8b) {  // mov to a register
      registers_[next.reg] = next.is_memory ? load(operand) : next.is_wide ? registers_[next.base] : Value{};
    } else if (opcode == 0x89 && next.is_memory) {
      store(operand, registers_[next.reg]);
    } else if (opcode == 0x89) {
      registers_[next.base] = next.is_wide ? registers_[next.reg] : Value{};
    } else if ((opcode == 0x81 || opcode == 0x83) && !next.is_memory && next.extension != 7) {
      const bool is_sum = next.is_wide && (next.extension == 0 || next.extension == 5);  // add, sub
      const std::int64_t change = next.extension == 0 ? next.immediate : -next.immediate;
      if (is_sum && next.base == rsp) return move_stack(change);
      registers_[next.base] = is_sum ? registers_[next.base].plus(change) : Value{};
    } else if (opcode < 0x38 && (opcode & 7) == 1 && !next.is_memory) {  // Arithmetic, other than cmp.
      registers_[next.base] = {};
    } else if (opcode < 0x38 && (opcode & 7) == 3) {
      registers_[next.reg] = {};
    } else if (opcode >> 3 == 0xb8 >> 3) {  // mov of a constant
      registers_[next.opcode_register] = {};
    }
  }

  Rule rule() const {
    const Value top = registers_[rsp];
    if (top.kind != Value::sum || top.offset < -(1 << 30) || top.offset > 1 << 30) return {};
    // A call that never returns is followed by the next function, which returns with the stack as it was.
    const bool is_as_at_call = top == sp_at_call_ || top == sp_at_earlier_call_ || top == sp_at_first_call_;
    if (is_as_at_call && may_be_next_function_) return {};
    Rule rule{.kind = Rule::Kind::simple,
              .base = dwarf_numbers[top.base],
              .offset = static_cast<std::int32_t>(top.offset + 8),
              .return_offset = -8};
    for (std::size_t i = 0; i < std::size(preserved_registers); ++i) {
      const Value& value = registers_[preserved_registers[i]];
      // A wrong guess here can only cut the stack further up, where a frame hangs on that register.
      if (value.kind == Value::loaded && value.base == top.base && value.offset < top.offset &&
          !rule.set_saved(i, value.offset - rule.offset)) {
        rule.saved[i] = 0;
      }
    }
    return rule;
  }

  MemoryReader& code_;
  Value registers_[16];
  Store stores_[24];
  std::size_t store_count_ = 0;
  Value sp_at_first_call_, sp_at_earlier_call_, sp_at_call_;
  bool is_just_after_call_ = false, may_be_next_function_ = false;
};

bool has_bytes(std::uint64_t address, std::string_view bytes, MemoryReader& code) {
  std::uint8_t byte = 0;
  for (const char expected : bytes) {
    if (!code.read_byte(address++, byte) || byte != static_cast<std::uint8_t>(expected)) return false;
  }
  return true;
}

// A goroutine's first function seems to have been called from runtime.goexit, which is: nop; call; nop.
bool is_goroutine_root(std::uint64_t pc, MemoryReader& code) {
  return has_bytes(pc - 2, "\xcc\x90\xe8", code) && has_bytes(pc + 5, "\x90\xcc", code);
}

// mov $15, %rax; syscall
bool is_signal_trampoline(std::uint64_t pc, MemoryReader& code) {
  return has_bytes(pc, std::string_view("\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9), code);
}

}  // namespace

Rule rule_from_code(std::uint64_t pc, bool in_call, int attempt, MemoryReader& code) {
  if (is_signal_trampoline(pc, code)) return {.kind = Rule::Kind::signal_return};
  if (in_call && is_goroutine_root(pc, code)) return {.kind = Rule::Kind::root};
  return ReturnScan(code, in_call).run(pc, attempt);
}

std::optional<std::uint64_t> call_before(std::uint64_t return_address, MemoryReader& code) {
  for (const int length : {5, 2, 3, 6, 4, 7}) {
    const X86Instruction call = decode_x86(return_address - length, code);
    if (call.next != return_address || call.map != 0 || call.next == 0) continue;
    if (call.opcode == 0xe8) return return_address + call.immediate;
    if (call.opcode == 0xff && call.extension == 2) return 0;
  }
  if (is_signal_trampoline(return_address, code) || is_goroutine_root(return_address, code)) return 0;
  return std::nullopt;
}

bool is_false_first_row(std::uint64_t, std::uint64_t, MemoryReader&) {
  return false;
}

// The kernel's frame is a return address, which has been popped, and a ucontext_t.
bool step_over_signal(Registers& registers, StackReader& stack) {
  const std::uint64_t saved = registers.at[sp] + offsetof(ucontext_t, uc_mcontext.gregs);
  for (int number = 0; number < register_count; ++number) {
    if (!stack.read(saved + context_order[number] * sizeof(greg_t), registers.at[number])) return false;
  }
  return true;
}

}  // namespace ov::sampler::arch

#endif
