// Applies the rows that a simple rule can't express. Their expressions are those of DWARF 5, section 2.5,
// less the operations that section 6.4.2 rules out of unwind tables.
#include "sampler/unwind/rule.h"

#include <algorithm>
#include <utility>

namespace ov::sampler {
namespace {

class Expression {
 public:
  Expression(const Row& row, const Location& location, const arch::Registers& registers, StackReader& memory)
      : code_(row.expressions + location.value),
        size_(location.size),
        registers_(registers),
        memory_(memory) {}

  // A register's expression starts with the frame address on its stack.
  bool evaluate(std::uint64_t frame_address, std::uint64_t& result) {
    constexpr int max_operations = 256;  // A branch can go backwards.
    push(frame_address);
    for (int count = 0; at_ < size_ && !failed_; ++count) {
      if (count == max_operations) return false;
      execute(byte());
    }
    result = pop();
    return !failed_;
  }

  std::uint8_t byte() {
    failed_ = failed_ || at_ >= size_;
    return failed_ ? 0 : code_[at_++];
  }

 private:
  enum Operation : std::uint8_t {
    deref = 0x06,
    const1u = 0x08,
    const8s = 0x0f,
    constu = 0x10,
    consts,
    dup,
    drop,
    over,
    pick,
    swap,
    rot,
    absolute = 0x19,
    bit_and,
    divide,
    minus,
    modulo,
    multiply,
    negate,
    bit_not,
    bit_or,
    plus,
    plus_uconst,
    shl,
    shr,
    shra,
    bit_xor,
    branch,
    eq,
    ge,
    gt,
    le,
    lt,
    ne,
    skip,
    lit0 = 0x30,
    lit31 = 0x4f,
    breg0 = 0x70,
    breg31 = 0x8f,
    bregx = 0x92,
    deref_size = 0x94,
    nop = 0x96
  };

  void push(std::uint64_t value) {
    failed_ = failed_ || depth_ == std::size(stack_);
    if (!failed_) stack_[depth_++] = value;
  }
  std::uint64_t peek(std::size_t from_top) {
    failed_ = failed_ || from_top >= depth_;
    return failed_ ? 0 : stack_[depth_ - 1 - from_top];
  }
  std::uint64_t pop() {
    const std::uint64_t value = peek(0);
    if (!failed_) --depth_;
    return value;
  }

  std::uint64_t constant(int size, bool is_signed) {
    std::uint64_t value = 0;
    for (int i = 0; i < size; ++i) value |= std::uint64_t{byte()} << 8 * i;
    const int unused = 64 - 8 * size;
    return is_signed ? static_cast<std::int64_t>(value << unused) >> unused : value;
  }

  void push_register(std::uint64_t number) {
    std::uint64_t value = number < arch::register_count ? registers_.at[number] : 0;
    if (number >= arch::register_count && !arch::read_special_register(number, value)) failed_ = true;
    push(value + ByteCursor::take_leb128(*this, true));
  }

  void load(std::uint64_t size) {
    std::uint64_t word = 0;
    if (!memory_.read(pop(), word)) failed_ = true;
    push(size < 8 ? word & ((std::uint64_t{1} << 8 * size) - 1) : word);
  }

  void execute(std::uint8_t operation) {
    if (operation >= breg0 && operation <= breg31) return push_register(operation - breg0);
    if (operation >= lit0 && operation <= lit31) return push(operation - lit0);
    if (operation >= const1u && operation <= const8s)
      return push(constant(1 << (operation - const1u) / 2, operation % 2 != 0));
    switch (operation) {
      case nop:
        return;
      case bregx:
        return push_register(ByteCursor::take_leb128(*this, false));
      case deref:
        return load(8);
      case deref_size:
        return load(byte());
      case constu:
      case consts:
        return push(ByteCursor::take_leb128(*this, operation == consts));
      case plus_uconst:
        return push(pop() + ByteCursor::take_leb128(*this, false));
      case dup:
        return push(peek(0));
      case over:
        return push(peek(1));
      case pick:
        return push(peek(byte()));
      case drop:
        return static_cast<void>(pop());
      case negate:
        return push(-pop());
      case bit_not:
        return push(~pop());
      case absolute:
        return push(peek(0) >> 63 != 0 ? -pop() : pop());
      case swap:
      case rot: {
        const std::size_t count = operation == swap ? 2 : 3;
        peek(count - 1);
        if (!failed_) std::rotate(stack_ + depth_ - count, stack_ + depth_ - 1, stack_ + depth_);
        return;
      }
      case skip:
      case branch: {
        const std::uint64_t distance = constant(2, true);
        if (operation == skip || pop() != 0) at_ += distance;
        failed_ = failed_ || at_ > size_;
        return;
      }
      default: {
        const std::uint64_t right = pop();
        return push(combine(operation, pop(), right));
      }
    }
  }

  std::uint64_t combine(std::uint8_t operation, std::uint64_t left, std::uint64_t right) {
    const auto signed_left = static_cast<std::int64_t>(left), signed_right = static_cast<std::int64_t>(right);
    switch (operation) {
      case plus:
        return left + right;
      case minus:
        return left - right;
      case multiply:
        return left * right;
      case bit_and:
        return left & right;
      case bit_or:
        return left | right;
      case bit_xor:
        return left ^ right;
      case shl:
        return left << right % 64;
      case shr:
        return left >> right % 64;
      case shra:
        return signed_left >> right % 64;
      case eq:
        return left == right;
      case ne:
        return left != right;
      case ge:
        return signed_left >= signed_right;
      case gt:
        return signed_left > signed_right;
      case le:
        return signed_left <= signed_right;
      case lt:
        return signed_left < signed_right;
      case divide:
      case modulo:
        if (right == 0) break;
        if (operation == modulo) return left % right;
        return signed_right == -1 ? -left : signed_left / signed_right;
      default:
        break;
    }
    failed_ = true;
    return 0;
  }

  const std::uint8_t* code_;
  std::uint64_t size_, at_ = 0;
  const arch::Registers& registers_;
  StackReader& memory_;
  bool failed_ = false;
  std::size_t depth_ = 0;
  std::uint64_t stack_[16];
};

// Leaves `value` alone for a register that is unchanged or undefined.
bool value_at(const Row& row, const Location& location, std::uint64_t frame, const arch::Registers& registers,
              StackReader& stack, std::uint64_t& value) {
  std::uint64_t result = frame + location.value;
  switch (location.kind) {
    case Location::Kind::same:
    case Location::Kind::undefined:
      return true;
    case Location::Kind::in_register:
      result = registers.at[location.base] + location.value;
      break;
    case Location::Kind::at_expression:
    case Location::Kind::is_expression:
      if (!Expression(row, location, registers, stack).evaluate(frame, result)) return false;
      break;
    default:
      break;
  }
  if (location.kind == Location::Kind::at_offset || location.kind == Location::Kind::at_expression)
    return stack.read(result, value);
  value = result;
  return true;
}

}  // namespace

Rule simplify(const Row& row) {
  using Kind = Location::Kind;
  constexpr Rule general{.kind = Rule::Kind::general};
  const Location& returns = row.registers[row.return_column];
  if (returns.kind == Kind::undefined) return {.kind = Rule::Kind::root};
  if (row.is_signal_frame || row.frame_address.kind != Kind::in_register ||
      row.registers[arch::sp].kind != Kind::same) {
    return general;
  }
  Rule rule{.kind = Rule::Kind::simple,
            .base = row.frame_address.base,
            .returns_by_register = returns.kind == Kind::same || returns.kind == Kind::in_register,
            .offset = row.frame_address.value,
            .return_offset = returns.value};
  if (rule.returns_by_register) {
    rule.return_offset = returns.kind == Kind::same ? row.return_column : returns.base;
  } else if (returns.kind != Kind::at_offset) {
    return general;
  }
  for (std::size_t i = 0; i < std::size(arch::preserved); ++i) {
    const Location& saved = row.registers[arch::preserved[i]];
    if (saved.kind == Kind::same || saved.kind == Kind::undefined) continue;
    if (saved.kind != Kind::at_offset || !rule.set_saved(i, saved.value)) return general;
  }
  return rule;
}

bool step_by_row(const Row& row, arch::Registers& registers, StackReader& stack) {
  std::uint64_t frame = 0;
  if (!value_at(row, row.frame_address, 0, registers, stack, frame)) return false;
  arch::Registers caller = registers;
  caller.at[arch::sp] = frame;
  for (int number = 0; number < arch::register_count; ++number) {
    const bool found = value_at(row, row.registers[number], frame, registers, stack, caller.at[number]);
    if (!found && (number == row.return_column || number == arch::sp)) return false;
  }
  caller.at[arch::pc] = arch::strip_signature(caller.at[row.return_column]);
  // A handler may have run on another stack. Any other caller's frame lies further up.
  const bool has_moved =
      caller.at[arch::sp] > registers.at[arch::sp] ||
      (caller.at[arch::sp] == registers.at[arch::sp] && caller.at[arch::pc] != registers.at[arch::pc]);
  registers = caller;
  return has_moved || row.is_signal_frame;
}

}  // namespace ov::sampler
