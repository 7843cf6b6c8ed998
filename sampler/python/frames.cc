#include "sampler/python/frames.h"

namespace ov::sampler::python {
namespace {

// Stale links can form a cycle, and recursion is folded, so the list of frames need never fill.
constexpr std::uint32_t max_steps = 100'000;
constexpr std::uint32_t longest_cycle = 16;
// The owner of the frame that each call of the evaluation function puts on the native stack, from 3.12.
constexpr std::uint8_t owned_by_native_stack = 3;
// A generator's frame lies at most this far after the generator's record of a handled exception.
constexpr std::uint64_t generator_span = 64;
// From 3.14 a frame's reference to its code has a tag in the lowest bits.
constexpr std::uint64_t reference_tag = 3;

}  // namespace

class FrameReader::Walker {
 public:
  Walker(FrameReader& reader, const FrameSource& source, Interpreter& interpreter, Segment& segment)
      : reader_(reader),
        memory_(reader.memory_),
        source_(source),
        interpreter_(interpreter),
        layout_(interpreter.layout),
        segment_(segment),
        frame_size_(std::max({layout_.frame_instruction + 8, layout_.frame_entry + 1})) {}

  // False if there are no frames, or they make no sense.
  bool walk() {
    const char* const state =
        memory_.view(source_.state, std::max(layout_.state_frame, layout_.state_chunk) + 8, Known::alive);
    if (state == nullptr) return false;
    const std::uint64_t innermost = load_word(state, layout_.state_frame);
    if (!layout_.has_data_stack()) return follow(innermost);

    const std::uint64_t chunk = load_word(state, layout_.state_chunk);
    const std::uint64_t handled = load_word(state, layout_.state_handled);
    const auto follow_afresh = [&](std::uint64_t frame) {
      reader_.size_ = unmarked_ = 0;
      if (frame == 0) return false;
      enter_chunk(chunk);
      handled_ = handled;
      return follow(frame);
    };
    if (!layout_.has_cframes()) return follow_afresh(innermost);

    // A _PyCFrame is linked before its frame is stored in it. Then the one before it has the stack.
    cframe_ = innermost;
    const std::uint64_t outer = cframe_field(layout_.cframe_previous);
    if (follow_afresh(cframe_field(layout_.cframe_frame))) return true;
    cframe_ = outer;
    return outer != 0 && follow_afresh(cframe_field(layout_.cframe_frame));
  }

 private:
  bool is_on_native_stack(std::uint64_t address, std::size_t size) const {
    return source_.stack.holds(address) && source_.stack.holds(address + size - 1);
  }

  // The outermost _PyCFrame is a part of the thread's state.
  std::uint64_t cframe_field(std::uint16_t offset) {
    if (is_on_native_stack(cframe_, offset + 8))
      return load_word(reinterpret_cast<const char*>(cframe_), offset);
    const Known known{cframe_ > source_.state && cframe_ < source_.state + layout_.state_chunk + 64};
    const char* const field = memory_.view(cframe_ + offset, 8, known);
    return field != nullptr ? load_word(field, 0) : 0;
  }

  // A chunk starts with a link to the one before it, and its size.
  void enter_chunk(std::uint64_t chunk) {
    const char* const header = chunk != 0 ? memory_.view(chunk, 16, Known::alive) : nullptr;
    chunk_ = chunk;
    older_chunk_ = header != nullptr ? load_word(header, 0) : 0;
    chunk_end_ = header != nullptr ? chunk + load_word(header, 8) : 0;
  }

  bool is_in_chunk(std::uint64_t frame) const {
    return frame > chunk_ && frame < chunk_end_ && chunk_end_ - frame >= frame_size_;
  }

  // Cython's coroutines are in the chain too, and have no frames.
  bool is_in_running_generator(std::uint64_t frame) {
    std::uint64_t item = handled_;
    for (int tried = 0; tried < 4 && item != 0; ++tried) {
      const bool holds_frame = frame - item <= generator_span;
      const char* const link = memory_.view(item + 8, 8, Known::alive);
      item = link != nullptr ? load_word(link, 0) : 0;
      if (!holds_frame) continue;
      handled_ = item;
      return true;
    }
    return false;
  }

  Known is_alive(std::uint64_t frame) {
    if (!layout_.has_data_stack()) return Known::alive;
    if (frame % 8 != 0) return Known::no;
    if (is_in_chunk(frame) || is_in_running_generator(frame)) return Known::alive;
    if (frame - older_chunk_ > (1 << 24) || older_chunk_ == 0) return Known::no;
    const std::uint64_t chunk = chunk_;
    enter_chunk(older_chunk_);
    if (is_in_chunk(frame)) return Known::alive;
    enter_chunk(chunk);
    return Known::no;
  }

  // Gives the frames since the last marker to the native frame that holds this one.
  void mark(std::uint64_t marker) {
    for (std::uint32_t index = std::min(unmarked_, reader_.size_); index < reader_.size_; ++index) {
      reader_.frames_[index].marker = marker;
    }
    unmarked_ = reader_.size_;
  }

  // Each thread of a free-threaded interpreter may run its own copy of the bytecode.
  std::uint64_t bytecode_of(std::uint64_t code, std::uint32_t copy, Known known) {
    if (copy == 0) return code + layout_.code_bytecode;
    const char* const copies = memory_.view(code + layout_.code_copies, 8, known);
    if (copies == nullptr) return 0;
    const std::uint64_t table = load_word(copies, 0);
    const char* const size = memory_.view(table, 8, known);
    if (size == nullptr || copy >= load_word(size, 0)) return 0;
    const char* const entry = memory_.view(table + 8 + 8 * std::uint64_t{copy}, 8, known);
    return entry != nullptr ? load_word(entry, 0) : 0;
  }

  // The position is in units of two bytes. A frame that has not started is one unit before its code.
  bool add_heap_frame(const char* frame) {
    const std::uint64_t address = load_word(frame, layout_.frame_code);
    const std::int32_t last = std::max(0, load<std::int32_t>(frame, layout_.frame_instruction));
    const Code* const code = reader_.names_.identify(address, Known::alive, interpreter_, memory_, segment_);
    if (code == nullptr) return false;
    reader_.push({{code->record, static_cast<std::uint32_t>(layout_.minor == 9 ? last / 2 : last)}});
    return true;
  }

  bool add_stack_frame(const char* frame, Known known) {
    const std::uint64_t address = load_word(frame, layout_.frame_code) & ~reference_tag;
    const std::uint64_t instruction = load_word(frame, layout_.frame_instruction);
    const std::uint32_t copy = layout_.frame_copy != 0 ? load<std::uint32_t>(frame, layout_.frame_copy) : 0;
    const auto is_inside = [&](const Code& code, std::uint64_t bytecode) {
      return instruction + 2 - bytecode <= 2 * std::uint64_t{code.units} + 2;
    };

    const Code* code = reader_.names_.remembered(address);
    if (code == nullptr || address == 0 ||
        (copy == 0 && !is_inside(*code, address + layout_.code_bytecode))) {
      known = Known::no;
    }
    code = reader_.names_.identify(address, known, interpreter_, memory_, segment_);
    if (code == nullptr) return false;
    // From 3.13 a stub with no source checks the result of __init__.
    if (code->is_stub) return true;
    const std::uint64_t bytecode = bytecode_of(address, copy, known);
    if (!is_inside(*code, bytecode)) return false;
    reader_.push(
        {{code->record, static_cast<std::uint32_t>((std::max(instruction, bytecode) - bytecode) / 2)}});
    return true;
  }

  bool follow(std::uint64_t address) {
    int frames_in_doubt = 0;
    for (bool is_innermost = true; address != 0; is_innermost = false) {
      if (++reader_.steps_ > max_steps || reader_.size_ == capacity) {
        reader_.is_whole_ = false;
        return true;
      }
      const bool is_native = layout_.minor >= 12 && is_on_native_stack(address, frame_size_);
      const Known known = is_native ? Known::no : is_alive(address);
      const char* const frame =
          is_native ? reinterpret_cast<const char*>(address) : memory_.view(address, frame_size_, known);
      if (frame == nullptr) return false;
      const std::uint64_t here = address;
      address = load_word(frame, layout_.frame_previous);
      if (!layout_.has_data_stack()) {
        if (!add_heap_frame(frame)) return false;
        continue;
      }

      const auto entry = load<std::uint8_t>(frame, layout_.frame_entry);
      if (layout_.minor >= 12 && entry >= owned_by_native_stack) {
        mark(here);
        continue;
      }
      // Up to 3.13 a running frame has -1 there. From 3.14 one that has ended no longer refers to its code.
      if (is_innermost && layout_.frame_stack_top != 0 &&
          load<std::int32_t>(frame, layout_.frame_stack_top) != -1) {
        frames_in_doubt = 2;
      }
      if (!add_stack_frame(frame, frames_in_doubt-- > 0 ? Known::no : known)) {
        // A frame that is being pushed or popped may have lost its code, and still have its caller.
        if (!is_innermost || known == Known::no) return false;
        frames_in_doubt = 1;
      }
      if (layout_.minor == 11 && entry != 0) {
        mark(cframe_);
        cframe_ = cframe_field(layout_.cframe_previous);
      }
    }
    return true;
  }

  FrameReader& reader_;
  Memory& memory_;
  const FrameSource& source_;
  Interpreter& interpreter_;
  const Layout& layout_;
  Segment& segment_;
  const std::uint32_t frame_size_;

  std::uint64_t chunk_ = 0, chunk_end_ = 0, older_chunk_ = 0;
  std::uint64_t handled_ = 0;
  std::uint64_t cframe_ = 0;
  std::uint32_t unmarked_ = 0;
};

// As with native frames, once the list is long a frame that closes a cycle of calls removes the cycle.
inline void FrameReader::push(const PythonFrame& frame) {
  for (std::uint32_t back = 1; size_ >= capacity / 2 && back <= longest_cycle; ++back) {
    if (frames_[size_ - back].named.record != frame.named.record) continue;
    size_ -= back - 1;
    return;
  }
  frames_[size_++] = frame;
}

std::span<PythonFrame> FrameReader::read(const FrameSource& source, Interpreter& interpreter,
                                         Segment& segment) {
  size_ = steps_ = 0;
  is_whole_ = true;
  memory_.begin(source.must_copy, source.is_first_thread);
  names_.begin();
  if (!Walker(*this, source, interpreter, segment).walk()) size_ = 0;
  return {frames_, size_};
}

}  // namespace ov::sampler::python
