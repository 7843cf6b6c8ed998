#include "symbols/loops/execution.h"

#include <algorithm>

namespace ov::symbols {
namespace {

constexpr int max_execution_passes = 16;
constexpr std::size_t max_stack_slots = 384;

class Executor {
 public:
  Executor(const FunctionBody& body, const std::set<Address>& watched, Execution& result)
      : body_(body), result_(result), values_(result.values), exits_(body.blocks.size()) {
    for (const Address address : watched) {
      if (const auto point = body.find(address); point.block != none) watched_.insert(body.at(point).address);
    }
    for (Register r = 0; r < register_total; ++r) at_entry_.push_back(result.argument(r));
    result.stack_bases.insert(at_entry_[body.instructions.stack_pointer].terms);
  }

  // True if nothing was learnt that another pass would use.
  bool pass() {
    const auto known = std::tuple(result_.slots.size(), escaped_);
    std::vector<Locations> entries(body_.blocks.size());
    for (const std::uint32_t block : body_.order) {
      point_ = {block, 0};
      enter(block);
      if (!returning_edges(block).empty()) entries[block] = now_;
      result_.memory_uses[block].clear();
      for (; point_.operation < body_.blocks[block].operations.size(); ++point_.operation)
        run(body_.at(point_));
      const std::vector<Operation>& operations = body_.blocks[block].operations;
      if (!operations.empty()) result_.conditions[block] = value_of({operations.back().tested});
      exits_[block] = now_;
    }
    bool is_stable = known == std::tuple(result_.slots.size(), escaped_);
    for (const std::uint32_t block : body_.order) is_stable &= close_loop(block, entries[block]);
    return is_stable;
  }

 private:
  Value value_in(const Locations& locations, std::size_t location) const {
    return location < locations.size() ? locations[location] : at_entry_[location];
  }

  std::vector<std::uint32_t> returning_edges(std::uint32_t block) const {
    std::vector<std::uint32_t> latches = body_.blocks[block].predecessors;
    std::erase_if(latches, [&](auto from) { return body_.blocks[from].rank < body_.blocks[block].rank; });
    return latches;
  }

  Value meet(std::uint32_t block, const std::vector<std::uint32_t>& sources, std::uint32_t location,
             int side) {
    if (sources.empty()) return at_entry_[location];
    const Value first = value_in(exits_[sources.front()], location);
    const auto agrees = [&](std::uint32_t from) { return value_in(exits_[from], location) == first; };
    if (std::ranges::all_of(sources, agrees)) return first;
    const auto has_data = [&](std::uint32_t from) { return is_data(value_in(exits_[from], location)); };
    if (side == 0 && std::ranges::any_of(sources, has_data)) return data();
    ValueSymbol choice{SymbolKind::chosen, side == 0 ? body_.blocks[block].dominator : block, location};
    for (const std::uint32_t from : sources) {
      choice.operands.push_back(value_in(exits_[from], location));
      if (is_fork(from)) choice.operands.push_back(result_.conditions[from]);
    }
    if (const std::uint32_t fork = body_.blocks[block].dominator; fork != none && is_fork(fork))
      choice.operands.push_back(result_.conditions[fork]);
    return values_.named(std::move(choice), std::int64_t{block} * 2 + side);
  }

  // Whether the block ends in a branch that is more than the exit of its own loop.
  bool is_fork(std::uint32_t block) const {
    const std::vector<std::uint32_t>& next = body_.blocks[block].successors;
    const auto stays = [&](std::uint32_t to) { return body_.holds(body_.forest.innermost[block], to); };
    return next.size() > 1 && std::ranges::all_of(next, stays);
  }

  void enter(std::uint32_t block) {
    std::vector<std::uint32_t> sources = body_.blocks[block].predecessors;
    std::erase_if(sources, [&](auto from) { return body_.blocks[from].rank >= body_.blocks[block].rank; });
    if (sources.size() == 1) now_ = exits_[sources.front()];
    const std::size_t copied = sources.size() == 1 ? now_.size() : 0;
    now_.resize(at_entry_.size());
    for (std::uint32_t location = copied; location < now_.size(); ++location)
      now_[location] = meet(block, sources, location, 0);
    for (const auto& [location, value] : result_.carried[block]) {
      values_.symbol(values_.terms(value).front().symbol).operands = {now_[location]};
      now_[location] = value;
    }
  }

  bool close_loop(std::uint32_t block, const Locations& entry) {
    bool is_stable = true;
    const std::vector<std::uint32_t> latches = returning_edges(block);
    for (std::uint32_t location = 0; !latches.empty() && location < at_entry_.size(); ++location) {
      const Value next = meet(block, latches, location, 1);
      if (const auto known = result_.carried[block].find(location); known != result_.carried[block].end()) {
        values_.symbol(values_.terms(known->second).front().symbol).operands.push_back(next);
      } else if (next != value_in(entry, location)) {
        result_.carried[block][location] = values_.named({SymbolKind::carried, block, location}, block);
        is_stable = false;
      }
    }
    return is_stable;
  }

  Value value_of(const Sum& sum) {
    const Value base = sum.base == no_register ? Value{} : now_[sum.base];
    return (sum.index == no_register ? base : values_.add(base, now_[sum.index], sum.scale))
        .plus(sum.constant);
  }

  Value made_here(SymbolKind kind, std::uint32_t location, std::vector<Value> operands = {}) {
    return values_.named({kind, point_.block, location, std::move(operands)},
                         static_cast<std::int64_t>(body_.at(point_).address));
  }

  // All vector results in one loop share a symbol, since none is ever read from a sample.
  Value data() {
    const std::uint32_t loop = body_.forest.innermost[point_.block];
    const auto [entry, is_new] = data_.try_emplace(loop);
    if (is_new) entry->second = values_.named({SymbolKind::data, point_.block, loop});
    return entry->second;
  }

  bool is_data(Value value) const {
    return !value.is_constant() &&
           values_.symbol(values_.terms(value).front().symbol).kind == SymbolKind::data;
  }

  // The location of a stack slot, or `none`.
  std::uint32_t slot_at(Value address, std::uint8_t bytes) {
    if (!result_.is_on_stack(address) || bytes < 4) return none;
    if (const auto known = slot_numbers_.find(address); known != slot_numbers_.end()) return known->second;
    if (result_.slots.size() == max_stack_slots) return none;
    result_.slots.push_back({address, bytes});
    at_entry_.push_back(result_.argument(at_entry_.size()));
    now_.push_back(at_entry_.back());
    return slot_numbers_[address] = at_entry_.size() - 1;
  }

  Value load(Value address, std::uint8_t bytes) {
    if (const std::uint32_t slot = slot_at(address, bytes); slot != none) {
      std::uint8_t& known_bytes = result_.slots[slot - register_total].bytes;
      known_bytes = std::min(known_bytes, bytes);
      return is_data(now_[slot]) ? made_here(SymbolKind::computed, slot, {now_[slot]}) : now_[slot];
    }
    // Within a loop, two loads from one address are taken to agree.
    const std::uint32_t loop = body_.forest.innermost[point_.block];
    if (loop == none) return made_here(SymbolKind::loaded, bytes << 8 | (address.constant & 0xff), {address});
    return values_.derived(SymbolKind::loaded, loop, address, point_.block);
  }

  void overwrite_slots(Value address, std::int64_t bytes) {
    const auto end = slot_numbers_.lower_bound(address.plus(bytes));
    for (auto slot = slot_numbers_.lower_bound(address); slot != end && slot != slot_numbers_.end(); ++slot)
      now_[slot->second] = data();
  }

  // Clang keeps a 32-bit index in a register's upper half, so that one shift both extends its sign and scales
  // it.
  Value from_upper_half(Value value, std::int64_t shift) {
    const std::int64_t unit = std::int64_t{1} << shift;
    if (const std::optional<Value> exact = values_.divide(value, unit)) return *exact;
    if (value.constant % unit != 0) return values_.derived(SymbolKind::shifted, shift, value);
    return values_.derived(SymbolKind::shifted, shift, {value.terms}).plus(value.constant / unit);
  }

  std::optional<Value> result_of(const Step& step) {
    const Sum& sum = step.sum;
    const Value base = sum.base == no_register ? Value{} : now_[sum.base];
    switch (step.effect) {
      case Effect::add:
        if (is_vector_register(sum.base) && is_data(base)) return std::nullopt;
        return value_of(sum);
      case Effect::multiply: {
        const std::optional<Value> product = values_.multiply(now_[sum.index], now_[step.factor]);
        return product ? std::optional(values_.add(base, *product, sum.scale)) : std::nullopt;
      }
      case Effect::shift_right:
        if (base.is_constant() && base.constant >= 0) return Value{0, base.constant >> sum.constant};
        if (sum.constant < upper_half_shift) return values_.derived(SymbolKind::shifted, sum.constant, base);
        return from_upper_half(base, sum.constant);
      case Effect::mask:
        if (base.is_constant()) return Value{0, base.constant & sum.constant};
        return values_.derived(SymbolKind::masked, sum.constant, base);
      case Effect::load:
        return load(value_of(sum), step.bytes);
      case Effect::store:
        if (const std::uint32_t slot = slot_at(value_of(sum), step.bytes); slot != none)
          now_[slot] = step.target == no_register ? Value{} : now_[step.target];
    }
    return std::nullopt;
  }

  // A callee may write to any variable whose address was taken. Compilers put spilled registers below those.
  void run_call(const Operation& call) {
    for (Register r = 0; r < image_register; ++r) {
      if (!call.writes[r] || (r >= body_.instructions.general_registers && r < first_vector_register))
        continue;
      now_[r] = is_vector_register(r) ? data() : made_here(SymbolKind::returned, r);
    }
    for (const auto& [address, location] : slot_numbers_) {
      const auto lowest = escaped_.find(address.terms);
      if (lowest == escaped_.end() || address.constant < lowest->second || is_saved_register(now_[location]))
        continue;
      now_[location] = made_here(SymbolKind::returned, location);
    }
  }

  bool is_saved_register(Value value) const {
    for (Register r = 0; r < first_vector_register; ++r) {
      if (body_.instructions.preserved[r] && value == at_entry_[r]) return true;
    }
    return false;
  }

  void note_stack_address(Register target) {
    const Value value = now_[target];
    if (target == body_.instructions.stack_pointer) {
      result_.stack_bases.insert(value.terms);
    } else if (target < first_vector_register && result_.is_on_stack(value)) {
      const bool sets_up_frame = target == body_.instructions.frame_pointer && point_.block == body_.order[0];
      if (sets_up_frame) return;
      std::int64_t& lowest = escaped_.try_emplace(value.terms, value.constant).first->second;
      lowest = std::min(lowest, value.constant);
    }
  }

  std::vector<Value> inputs_of(const Operation& operation) {
    std::vector<Value> inputs;
    for (Register r = 0; r < register_total; ++r) {
      if (operation.reads[r]) inputs.push_back(r < x87_register ? now_[r] : data());
    }
    if (operation.memory && operation.memory->reads) {
      const Value address = result_.memory_uses[point_.block].back().address;
      inputs.push_back(operation.work == Work::integer ? load(address, operation.memory->bytes) : data());
    }
    return inputs;
  }

  void run(const Operation& operation) {
    const bool is_watched = watched_.contains(operation.address);
    if (operation.work == Work::call) {
      if (is_watched) result_.arguments[operation.address] = now_;
      run_call(operation);
    }
    if (is_watched) result_.watched_locations[operation.address] = now_;
    if (operation.work == Work::call) return;
    if (operation.memory) {
      const Value address = value_of(operation.memory->address);
      result_.memory_uses[point_.block].push_back({point_, address});
      if (operation.memory->writes && operation.steps.empty())
        overwrite_slots(address, operation.memory->bytes);
    }

    RegisterSet unexplained = operation.writes;
    bool needs_inputs = unexplained[flags_register];
    for (Register r = 0; r < first_vector_register; ++r) needs_inputs |= unexplained[r];
    const std::vector<Value> inputs = needs_inputs ? inputs_of(operation) : std::vector<Value>();
    for (const Step& step : operation.steps) {
      const std::optional<Value> value = result_of(step);
      if (!value || step.target == no_register) continue;
      if (step.bytes == 4) {
        result_.narrow.insert(value->terms);
        if (step.effect != Effect::load && step.sum.base != no_register)
          result_.narrow.insert(now_[step.sum.base].terms);
      }
      now_[step.target] = *value;
      unexplained.reset(step.target);
      note_stack_address(step.target);
    }
    for (Register r = 0; unexplained.any() && r < scratch_register; ++r) {
      if (!unexplained[r]) continue;
      now_[r] = is_vector_register(r) ? data() : made_here(SymbolKind::computed, r, inputs);
      note_stack_address(r);
    }
    now_[scratch_register] = {};
  }

  const FunctionBody& body_;
  Execution& result_;
  Values& values_;
  std::set<Address> watched_;
  Locations at_entry_;
  std::vector<Locations> exits_;  // By block.
  std::map<Value, std::uint32_t> slot_numbers_;
  std::map<std::uint32_t, std::int64_t>
      escaped_;                          // By stack base, the lowest offset whose address was taken.
  std::map<std::uint32_t, Value> data_;  // By loop.
  FunctionBody::Point point_;
  Locations now_;
};

}  // namespace

Execution::Execution(const FunctionBody& body, const std::set<Address>& watched)
    : conditions(body.blocks.size()), memory_uses(body.blocks.size()), carried(body.blocks.size()) {
  Executor executor(body, watched, *this);
  for (int pass = 0; pass < max_execution_passes && !is_complete; ++pass) is_complete = executor.pass();
}

}  // namespace ov::symbols
