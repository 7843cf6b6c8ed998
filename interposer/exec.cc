// exec keeps pending signals and the signal mask, and resets handlers. So no sample may be pending or to
// come, and the new program must find the mask and the ignored signals that the old one chose.
#include <alloca.h>
#include <unistd.h>

#include <cstdarg>

#include "interposer/children.h"
#include "interposer/hooks.h"
#include "interposer/process.h"
#include "interposer/signals/masks.h"
#include "interposer/signals/sending.h"
#include "sampler/thread.h"

namespace ov::interposer {
namespace {

// Its destructor runs only if the exec fails.
class Replacement {
 public:
  Replacement() : is_own_(is_own_memory()) {
    if (sampler::Process* const process = is_own_ ? profiled_process() : nullptr) {
      const sampler::SignalsBlocked blocked;
      if (sampler::Thread* const thread = sampler::current_thread()) {
        thread->close_sources();
        discard_pending_samples(taken_signals());
      }
      note_final_clocks(process->segment.header());
      process->segment.header().end = sampler::now();
      process->segment.header().life = sampler::Life::replacing;
    }
    expose_ignored_signals();
  }
  Replacement(const Replacement&) = delete;

  ~Replacement() {
    if (!is_own_) return;
    retake_signals();
    if (sampler::Process* const process = profiled_process())
      process->segment.header().life = sampler::Life::running;
    if (sampler::Thread* const thread = sampler::current_thread())
      thread->open_sources(sampler::SignalsBlocked());
  }

 private:
  bool is_own_;
};

template <class Function, class... Arguments>
int replace(Function* function, Arguments... arguments) {
  const Replacement replacement;
  const MaskExposed mask;
  return function(arguments...);
}

// Calls `run` with the arguments up to the null one as a vector. `rest` is then at what follows them.
template <class Run>
int with_vector(const char* first, va_list& rest, Run run) {
  va_list counting;
  va_copy(counting, rest);
  std::size_t count = 0;
  for (const char* argument = first; argument != nullptr; argument = va_arg(counting, const char*)) ++count;
  va_end(counting);
  const char** const vector = static_cast<const char**>(alloca((count + 1) * sizeof first));
  vector[0] = first;
  for (std::size_t i = 1; i <= count; ++i) vector[i] = va_arg(rest, const char*);
  const int result = run(vector);
  va_end(rest);
  return result;
}

}  // namespace

using Strings = const char* const*;

OV_WRAP(int, execve, const char* path, Strings arguments, Strings environment) {
  return replace(OV_NEXT(execve), path, arguments, environment);
}

OV_WRAP(int, execv, const char* path, Strings arguments) {
  return replace(OV_NEXT(execv), path, arguments);
}

OV_WRAP(int, execvp, const char* name, Strings arguments) {
  return replace(OV_NEXT(execvp), name, arguments);
}

OV_WRAP(int, execvpe, const char* name, Strings arguments, Strings environment) {
  return replace(OV_NEXT(execvpe), name, arguments, environment);
}

OV_WRAP(int, fexecve, int file, Strings arguments, Strings environment) {
  return replace(OV_NEXT(fexecve), file, arguments, environment);
}

OV_WRAP(int, execveat, int folder, const char* path, Strings arguments, Strings environment, int flags) {
  return replace(OV_NEXT(execveat), folder, path, arguments, environment, flags);
}

OV_WRAP(int, execl, const char* path, const char* first, ...) {
  va_list rest;
  va_start(rest, first);
  return with_vector(first, rest, [&](Strings vector) { return wrap_execv(path, vector); });
}

OV_WRAP(int, execlp, const char* name, const char* first, ...) {
  va_list rest;
  va_start(rest, first);
  return with_vector(first, rest, [&](Strings vector) { return wrap_execvp(name, vector); });
}

OV_WRAP(int, execle, const char* path, const char* first, ...) {
  va_list rest;
  va_start(rest, first);
  return with_vector(first, rest,
                     [&](Strings vector) { return wrap_execve(path, vector, va_arg(rest, Strings)); });
}

}  // namespace ov::interposer
