// Stands in for a CPython that is newer than any that ovcollect knows. Build it with -rdynamic, as `python3`.
const unsigned long Py_Version = 0x036300f0;

__attribute__((noinline)) void PyEval_EvalCode(void) {
  for (volatile long i = 0; i < 60000000; ++i) continue;
}

int main(void) {
  PyEval_EvalCode();
  return 0;
}
