// A C++ plugin for a C program.
#include <stdexcept>
#include <string>

[[gnu::noipa]] static void throw_from(int depth) {
  const std::string held(100, 'x');
  if (depth == 0) throw std::runtime_error(held);
  throw_from(depth - 1);
}

extern "C" long run_plugin(double) {
  try {
    throw_from(5);
  } catch (const std::runtime_error&) {
    return 1;
  }
  return 0;
}
