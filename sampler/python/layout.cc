#include "sampler/python/layout.h"

#include <pthread.h>

#include "base/python.h"

namespace ov::sampler::python {
namespace {

// The GIL's two mutexes lie before its holder, and their size differs between architectures.
constexpr std::uint16_t gil_mutexes = 2 * sizeof(pthread_mutex_t);

Layout fixed_layout(int minor) {
  Layout layout{.minor = static_cast<std::uint16_t>(minor),
                .finalizing = 16,
                .gil_holder = 488 + gil_mutexes,
                .state_next = 8,
                .state_thread = 176,
                .state_frame = 24,
                .frame_previous = 24,
                .frame_code = 32,
                .frame_instruction = 104,
                .object_type = 8,
                .object_size = 16,
                .code_name = 112,
                .code_file = 104,
                .code_first_line = 40,
                .code_lines = 120,
                .string_length = 16,
                .string_state = 32,
                .string_kind_bit = 2,
                .ascii_data = 48,
                .compact_data = 72,
                .bytes_data = 32};
  if (minor >= 10) layout.frame_instruction = 96;
  if (minor >= 11) {
    layout.finalizing = 24;
    layout.gil_holder = 496 + gil_mutexes;
    layout.state_thread = 152;
    layout.state_frame = 56;
    layout.state_chunk = 296;
    layout.state_handled = 120;
    layout.cframe_frame = 8;
    layout.cframe_previous = 16;
    layout.frame_previous = 48;
    layout.frame_instruction = 56;
    layout.frame_stack_top = 64;
    layout.frame_entry = 68;
    layout.code_name = 128;
    layout.code_file = 112;
    layout.code_first_line = 72;
    layout.code_lines = 136;
    layout.code_bytecode = 184;
  }
  if (minor >= 12) {
    layout.gil_holder = 0;
    layout.state_thread = 136;
    layout.state_chunk = 232;
    layout.state_handled = 104;
    layout.state_status = 24;
    layout.state_active_bit = 4;
    layout.cframe_frame = 0;
    layout.cframe_previous = 8;
    layout.frame_previous = 8;
    layout.frame_code = 0;
    layout.frame_entry = 70;
    layout.code_first_line = 68;
    layout.code_bytecode = 192;
    layout.ascii_data = 40;
    layout.compact_data = 56;
  }
  return layout;
}

// Where the groups of _Py_DebugOffsets start, in words. Each starts with the size of what it describes.
struct DebugGroups {
  int state, frame, code, object, bytes, string;
};

Layout described_layout(int minor, std::span<const std::uint64_t, debug_offset_words> words) {
  constexpr std::uint64_t cookie = 0x7970677562656478;  // "xdebugpy"
  if (words[0] != cookie) return {};
  const bool is_free_threaded = words[2] != 0;
  const bool has_copies = is_free_threaded && minor >= 14;
  const DebugGroups group =
      minor == 13 ? DebugGroups{19, 28, 34, 44, 64, 67} : DebugGroups{22, 31, 39, 50, 74, 77};
  bool are_all_small = true;
  const auto at = [&](int word, int further = 0) {
    are_all_small = are_all_small && words[word] < 1000;
    return static_cast<std::uint16_t>(words[word] + further);
  };
  constexpr std::uint16_t lacking = 0;
  const Layout layout{.minor = static_cast<std::uint16_t>(minor),
                      .finalizing = at(4),
                      .state_next = at(group.state + 2),
                      .state_thread = at(group.state + 5),
                      .state_frame = at(group.state + 4),
                      .state_chunk = at(group.state + 7),
                      .state_handled = at(group.state + 4, 48),
                      .state_status = at(group.state + 8),
                      .state_active_bit = 4,
                      .frame_previous = at(group.frame + 1),
                      .frame_code = at(group.frame + 2),
                      .frame_instruction = at(group.frame + 3),
                      .frame_stack_top = minor == 13 ? at(group.frame + 3, 8) : lacking,
                      .frame_entry = at(group.frame + 5),
                      .frame_copy = has_copies ? at(group.frame + 7) : lacking,
                      .object_type = at(group.object + 1),
                      .object_size = at(group.bytes + 1),
                      .code_name = at(group.code + 3),
                      .code_file = at(group.code + 1),
                      .code_first_line = at(group.code + 5),
                      .code_lines = at(group.code + 4),
                      .code_bytecode = at(group.code + 9),
                      .code_copies = has_copies ? at(group.code + 10) : lacking,
                      .string_length = at(group.string + 2),
                      .string_state = at(group.string + 1),
                      .string_kind_bit = static_cast<std::uint16_t>(has_copies ? 8 : 2),
                      .ascii_data = at(group.string + 3),
                      .compact_data = at(group.string + 3, 16),
                      .bytes_data = at(group.bytes + 2)};
  return are_all_small ? layout : Layout{};
}

}  // namespace

Layout layout_of(int minor, std::span<const std::uint64_t, debug_offset_words> runtime) {
  if (minor < oldest_python_minor || minor > newest_python_minor) return {};
  return minor <= 12 ? fixed_layout(minor) : described_layout(minor, runtime);
}

}  // namespace ov::sampler::python
