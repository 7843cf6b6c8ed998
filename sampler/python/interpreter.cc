#include "sampler/python/interpreter.h"

#include <pthread.h>

#include <climits>

#include "base/text.h"
#include "sampler/python/exports.h"
#include "sampler/system.h"

namespace ov::sampler::python {
namespace {

constexpr std::uint32_t release_candidate = 0xc0, final_release = 0xf0;

std::uint32_t version_of(const Symbols& symbols, std::uint64_t bias) {
  std::uint32_t version = 0;
  if (symbols.version != 0)
    return copy_safely(&version, bias + symbols.version, sizeof version) ? version : 0;
  if (symbols.since_3_10 != 0) return 0x030a0000 | final_release;
  return symbols.since_3_9 != 0 ? 0x03090000 | final_release : 0;
}

bool is_named_after_python(std::string_view path) {
  return base_name(path).starts_with("python") || base_name(path).starts_with("libpython");
}

std::optional<LoadedModule> load_of(std::uint32_t number, const ModuleTable& modules) {
  for (std::uint32_t index = 0; index < modules.size(); ++index) {
    if (const std::optional<LoadedModule> loaded = modules.at(index); loaded && loaded->number == number)
      return loaded;
  }
  return std::nullopt;
}

// glibc's pthread_getspecific only reads the thread's own descriptor: it takes no lock, and allocates
// nothing.
std::uint64_t value_of_key(std::uint32_t key) {
  return reinterpret_cast<std::uint64_t>(pthread_getspecific(key));
}

}  // namespace

// A thread that finds another searching goes on without Python frames, for one sample.
bool Interpreter::search(Path& path, const ModuleTable& modules, Segment& segment) {
  const Stage before = stage_.exchange(Stage::searching, std::memory_order_acquire);
  if (before == Stage::searching) return false;
  Stage stage = before == Stage::ready && modules.is_loaded(load_) ? Stage::ready : Stage::absent;
  // A file that is loaded again keeps its number.
  if (stage != before) examined_[module / 64] &= ~(std::uint64_t{1} << module % 64);

  for (std::uint32_t depth = 0; depth < path.size() && stage == Stage::absent; ++depth) {
    const std::uint32_t number = path.from_root(depth).location.module();
    if (!is_new(number)) continue;
    examined_[number / 64] |= std::uint64_t{1} << number % 64;
    const std::optional<LoadedModule> loaded = load_of(number, modules);
    if (!loaded) continue;
    const Exports exports(*loaded);
    const Symbols symbols = Symbols::look_up([&](std::string_view name) { return exports.find(name); });
    if (symbols.any_version != 0) stage = adopt(*loaded, symbols, segment);
  }
  SharedStatus& status = segment.header().python;
  if (const std::uint32_t offered = status.unexported_module.exchange(0);
      offered != 0 && stage == Stage::absent) {
    if (const auto loaded = load_of(offered - 1, modules)) stage = adopt(*loaded, status.unexported, segment);
  }
  stage_.store(stage, std::memory_order_release);
  return stage == Stage::ready;
}

Interpreter::Stage Interpreter::adopt(const LoadedModule& loaded, const Symbols& symbols, Segment& segment) {
  SharedStatus& status = segment.header().python;
  const std::uint32_t version = version_of(symbols, loaded.bias);
  status.version = version;
  const int minor = static_cast<int>(version >> 16 & 0xff);
  if (version >> 24 != 3 || minor < oldest_python_minor || minor > newest_python_minor ||
      (version & 0xf0) < release_candidate) {
    status.state = PythonState::unknown_version;
    return Stage::absent;
  }

  std::uint64_t words[debug_offset_words];
  runtime = loaded.bias + symbols.runtime;
  layout =
      symbols.runtime != 0 && copy_safely(words, runtime, sizeof words) ? layout_of(minor, words) : Layout{};
  status.state = layout.minor != 0 ? PythonState::found : PythonState::unreadable;
  module = loaded.number;
  load_ = loaded.load;
  fills_module = is_named_after_python(segment.text(segment.modules()[module].path));
  evaluator = CodeLocation(ContextKind::frame, module, symbols.evaluator).bits();
  code_type = evaluator_frame_size = key_ = 0;
  return layout.minor != 0 ? Stage::ready : Stage::absent;
}

std::uint64_t Interpreter::state_by_key() const {
  const std::uint32_t key = key_.load(std::memory_order_relaxed);
  return key != 0 ? value_of_key(key - 1) : 0;
}

bool Interpreter::is_own_state(std::uint64_t state) const {
  pthread_t thread = 0;
  return state != 0 && state % 8 == 0 && copy_safely(&thread, state + layout.state_thread, sizeof thread) &&
         thread == pthread_self();
}

// In every version a state's third word is its interpreter, and _PyRuntime lists the newest and the main one
// a few words after `finalizing`.
std::uint64_t Interpreter::find_key() {
  for (std::uint32_t key = 0; key < PTHREAD_KEYS_MAX; ++key) {
    const std::uint64_t state = value_of_key(key);
    std::uint64_t owner = 0, listed[3];
    if (!is_own_state(state) || !copy_safely(&owner, state + 16, sizeof owner) || owner == 0 ||
        !copy_safely(listed, runtime + layout.finalizing + 16, sizeof listed) ||
        std::ranges::find(listed, owner) == std::end(listed)) {
      continue;
    }
    key_.store(key + 1, std::memory_order_relaxed);
    return state;
  }
  return 0;
}

}  // namespace ov::sampler::python
