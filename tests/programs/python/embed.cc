// A C++ program that runs Python, which calls back into the program. It starts the interpreter twice.
//
// With -DLOAD_LATER it is linked to no Python, and loads the library that its argument names.
#include <Python.h>
#include <dlfcn.h>

#ifdef LOAD_LATER
static void* library;
#define PYTHON(name) reinterpret_cast<decltype(&name)>(dlsym(library, #name))
#else
#define PYTHON(name) name
#endif

extern "C" [[gnu::noinline]] PyObject* host_kernel(PyObject*, PyObject*) {
  for (volatile long i = 0; i < 30'000'000; i = i + 1) continue;
  return PYTHON(PyLong_FromLong)(0);
}

extern "C" [[gnu::noinline]] int run_script() {
  static PyMethodDef methods[] = {{"kernel", host_kernel, METH_NOARGS, nullptr}, {}};
  PYTHON(Py_Initialize)();
  PYTHON(PyModule_AddFunctions)(PYTHON(PyImport_AddModule)("__main__"), methods);
  const int failed = PYTHON(PyRun_SimpleStringFlags)(
      "def step():\n"
      "    for _ in range(3_000_000): pass\n"
      "    kernel()\n"
      "step()\n",
      nullptr);
  return failed | PYTHON(Py_FinalizeEx)();
}

#ifndef NO_MAIN
int main(int, [[maybe_unused]] char** arguments) {
#ifdef LOAD_LATER
  library = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
#endif
  return run_script() + run_script();
}
#endif
