// The fields of sampler::python::Layout, as this CPython's own headers have them. A field that the version
// lacks is not listed, and must be 0.
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

// The position of the lowest bit that `member` takes in `word`.
#define FIRST_BIT(Type, word, member)         \
  ({                                          \
    Type object = {0};                        \
    unsigned bits;                            \
    object.word.member = 1;                   \
    memcpy(&bits, &object.word, sizeof bits); \
    __builtin_ctz(bits);                      \
  })

void list_header_offsets(void (*field)(const char* name, long value)) {
  field("minor", PY_MINOR_VERSION);
  field("finalizing", offsetof(_PyRuntimeState, _finalizing));
  field("state_next", offsetof(PyThreadState, next));
  field("state_thread", offsetof(PyThreadState, thread_id));
  field("object_type", offsetof(PyObject, ob_type));
  field("object_size", offsetof(PyVarObject, ob_size));
  field("code_file", offsetof(PyCodeObject, co_filename));
  field("code_first_line", offsetof(PyCodeObject, co_firstlineno));
  field("string_length", offsetof(PyASCIIObject, length));
  field("string_state", offsetof(PyASCIIObject, state));
  field("string_kind_bit", FIRST_BIT(PyASCIIObject, state, kind));
  field("ascii_data", sizeof(PyASCIIObject));
  field("compact_data", sizeof(PyCompactUnicodeObject));
  field("bytes_data", offsetof(PyBytesObject, ob_sval));

#if PY_MINOR_VERSION == 9
  field("code_lines", offsetof(PyCodeObject, co_lnotab));
#else
  field("code_lines", offsetof(PyCodeObject, co_linetable));
#endif

#if PY_MINOR_VERSION <= 10
  field("state_frame", offsetof(PyThreadState, frame));
  field("frame_previous", offsetof(PyFrameObject, f_back));
  field("frame_code", offsetof(PyFrameObject, f_code));
  field("frame_instruction", offsetof(PyFrameObject, f_lasti));
  field("code_name", offsetof(PyCodeObject, co_name));
#else
  field("state_chunk", offsetof(PyThreadState, datastack_chunk));
  field("state_handled", offsetof(PyThreadState, exc_info));
  field("frame_previous", offsetof(_PyInterpreterFrame, previous));
  field("code_name", offsetof(PyCodeObject, co_qualname));
  field("code_bytecode", offsetof(PyCodeObject, co_code_adaptive));
  _Static_assert(offsetof(_PyStackChunk, previous) == 0 && offsetof(_PyStackChunk, size) == 8, "");
  _Static_assert(offsetof(_PyErr_StackItem, previous_item) == 8, "");
  _Static_assert(offsetof(PyGenObject, gi_iframe) - offsetof(PyGenObject, gi_exc_state) <= 64, "");
#endif

#if PY_MINOR_VERSION <= 11
  field("gil_holder", offsetof(_PyRuntimeState, gilstate.tstate_current));
#else
  field("state_status", offsetof(PyThreadState, _status));
  field("state_active_bit", FIRST_BIT(PyThreadState, _status, active));
  field("frame_entry", offsetof(_PyInterpreterFrame, owner));
#endif

#if PY_MINOR_VERSION == 11
  field("frame_entry", offsetof(_PyInterpreterFrame, is_entry));
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
  field("state_frame", offsetof(PyThreadState, cframe));
  field("cframe_frame", offsetof(_PyCFrame, current_frame));
  field("cframe_previous", offsetof(_PyCFrame, previous));
  field("frame_code", offsetof(_PyInterpreterFrame, f_code));
  field("frame_instruction", offsetof(_PyInterpreterFrame, prev_instr));
#endif
#if PY_MINOR_VERSION >= 11 && PY_MINOR_VERSION <= 13
  field("frame_stack_top", offsetof(_PyInterpreterFrame, stacktop));
#endif
#if PY_MINOR_VERSION >= 13
  field("state_frame", offsetof(PyThreadState, current_frame));
  field("frame_code", offsetof(_PyInterpreterFrame, f_executable));
  field("frame_instruction", offsetof(_PyInterpreterFrame, instr_ptr));
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
  field("frame_copy", offsetof(_PyInterpreterFrame, tlbc_index));
  field("code_copies", offsetof(PyCodeObject, co_tlbc));
#endif
}
