// Where each version of CPython keeps what a stack walk reads, as offsets in bytes.
//
// Up to 3.12 they are fixed for a minor version, and the same on x86-64 and AArch64. From 3.13 the
// interpreter describes itself in _Py_DebugOffsets, which covers the free-threaded builds too.
// tests/e2e/test_python.py compares every field with the interpreter's own headers.
#pragma once

#include <cstdint>
#include <span>

namespace ov::sampler::python {

// clang-format off
#define OV_PYTHON_LAYOUT_FIELDS(X)                                                                            \
  X(minor)                                                                                                    \
  /* _PyRuntimeState: the thread that is shutting it down, and up to 3.11 the one that holds the GIL. */      \
  X(finalizing) X(gil_holder)                                                                                 \
  /* PyThreadState. In 3.11 and 3.12 `state_frame` leads to a _PyCFrame, and that to the frame. */            \
  X(state_next) X(state_thread) X(state_frame) X(state_chunk) X(state_handled) X(state_status)                \
  X(state_active_bit) X(cframe_frame) X(cframe_previous)                                                      \
  /* PyFrameObject, or from 3.11 _PyInterpreterFrame. `frame_copy` picks a thread's copy of the bytecode. */  \
  X(frame_previous) X(frame_code) X(frame_instruction) X(frame_stack_top) X(frame_entry) X(frame_copy)        \
  /* PyObject, PyVarObject and PyCodeObject. */                                                               \
  X(object_type) X(object_size)                                                                               \
  X(code_name) X(code_file) X(code_first_line) X(code_lines) X(code_bytecode) X(code_copies)                  \
  /* str and bytes. */                                                                                        \
  X(string_length) X(string_state) X(string_kind_bit) X(ascii_data) X(compact_data) X(bytes_data)
// clang-format on

// A field that the version lacks is 0.
struct Layout {
#define OV_PYTHON_LAYOUT_FIELD(name) std::uint16_t name;
  OV_PYTHON_LAYOUT_FIELDS(OV_PYTHON_LAYOUT_FIELD)

  // Whether one call of the evaluation function runs many Python frames, which then lie on a stack of their
  // own. Before 3.11 each has its own call, and is an object on the heap.
  bool has_data_stack() const {
    return minor >= 11;
  }
  bool has_cframes() const {
    return minor == 11 || minor == 12;
  }
};

// How much of the start of _PyRuntime layout_of needs.
inline constexpr std::size_t debug_offset_words = 84;

// `minor` is 0 in the result if the version is not one that we know, or `runtime` is not what it should be.
Layout layout_of(int minor, std::span<const std::uint64_t, debug_offset_words> runtime);

}  // namespace ov::sampler::python
