// The collector's part in finding a process's Python interpreter.
#pragma once

#include "collector/procfs.h"
#include "collector/shared_view.h"

namespace ov::collector {

// A program can hold a static interpreter and export none of its symbols, which hides it from the process's
// own search. If the executable is one, this tells the process what its symbol table says.
void offer_unexported_python(const ProcessFolder& process, std::uint32_t executable_module, SharedView& view);

profile::PythonStatus read_python_status(const SharedView& view);

}  // namespace ov::collector
