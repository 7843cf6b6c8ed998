#include "sampler/probe.h"

namespace ov::sampler {
namespace {

// A marker is an impossible address that says where it came from: a register, or a numbered load. Whatever
// the row adds to it can be read back as an offset.
class Markers {
 public:
  struct Origin {
    int source;  // A register; from arch::register_count on, a load; -1 for no marker.
    std::int32_t offset;
  };

  explicit Markers(std::uint64_t salt) : salt_(salt) {}

  std::uint64_t marker(int source) const { return first + source * spacing + spacing / 2 + salt_; }

  Origin origin(std::uint64_t value) const {
    const std::uint64_t source = (value - first) / spacing;
    if (source >= std::uint64_t{arch::register_count} + load_count_) return {-1, 0};
    const auto offset = static_cast<std::int64_t>(value - marker(static_cast<int>(source)));
    if (offset != static_cast<std::int32_t>(offset)) return {-1, 0};
    return {static_cast<int>(source), static_cast<std::int32_t>(offset)};
  }

  // Where a value was loaded from, or 0 if it is not just what a load gave.
  std::uint64_t loaded_from(std::uint64_t value) const {
    const Origin found = origin(value);
    return found.source >= arch::register_count && found.offset == 0
               ? loads_[found.source - arch::register_count]
               : 0;
  }

  static bool load(void* self, std::uint64_t address, std::uint64_t& word) {
    Markers& markers = *static_cast<Markers*>(self);
    if (markers.load_count_ == max_loads) return false;
    markers.loads_[markers.load_count_] = address;
    word = markers.marker(arch::register_count + markers.load_count_++);
    return true;
  }

 private:
  static constexpr std::uint64_t first = std::uint64_t{0x5a} << 56;
  static constexpr std::uint64_t spacing = std::uint64_t{1} << 36;
  static constexpr int max_loads = 48;

  std::uint64_t salt_;
  int load_count_ = 0;
  std::uint64_t loads_[max_loads];
};

bool offset_from(std::uint64_t base, std::uint64_t address, std::int32_t& offset) {
  offset = static_cast<std::int32_t>(address - base);
  return base + offset == address;
}

Rule read_rule(const Markers& markers, const arch::Registers& caller) {
  constexpr Rule complex{.kind = Rule::Kind::complex};
  Rule rule{.kind = Rule::Kind::simple};

  const std::uint64_t frame = caller.at[arch::sp];
  rule.loaded = markers.loaded_from(frame) != 0;
  const Markers::Origin base = markers.origin(rule.loaded ? markers.loaded_from(frame) : frame);
  if (base.source < 0 || base.source >= arch::register_count) return complex;
  rule.base = static_cast<std::uint8_t>(base.source);
  rule.offset = base.offset;

  const Markers::Origin returns = markers.origin(caller.at[arch::pc]);
  if (returns.source >= 0 && returns.source < arch::register_count && returns.offset == 0) {
    rule.returns_by_register = true;
    rule.return_offset = returns.source;
  } else if (!offset_from(frame, markers.loaded_from(caller.at[arch::pc]), rule.return_offset)) {
    return complex;
  }

  const std::uint64_t saved_fp = markers.loaded_from(caller.at[arch::fp]);
  if (caller.at[arch::fp] == markers.marker(arch::fp)) return rule;
  rule.saved_fp = Rule::SavedFp::at_frame_address;
  if (offset_from(frame, saved_fp, rule.fp_offset)) return rule;
  rule.saved_fp = Rule::SavedFp::at_frame_pointer;
  return offset_from(markers.marker(arch::fp), saved_fp, rule.fp_offset) ? rule : complex;
}

Probed probe_with(CfiRow& row, std::uint64_t salt) {
  Markers markers(salt);
  Machine machine{.read = Markers::load, .source = &markers};
  for (int number = 0; number < arch::register_count; ++number) {
    machine.registers.at[number] = markers.marker(number);
  }
  arch::Registers caller;
  switch (row.apply(machine, caller)) {
    case CfiRow::Step::root:
      return {{.kind = Rule::Kind::root}, false};
    case CfiRow::Step::failed:
      return {{.kind = Rule::Kind::complex}, false};
    default:
      return {read_rule(markers, caller), machine.used_pc};
  }
}

}  // namespace

// A row that rounds a register looks like an offset for any one value of it, so two are tried.
Probed probe(CfiRow& row) {
  const Probed first = probe_with(row, 0);
  if (!row.is_signal_frame() && first.rule == probe_with(row, 0xfff).rule) return first;
  return {{.kind = Rule::Kind::complex}, false};
}

}  // namespace ov::sampler
