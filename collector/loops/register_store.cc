#include "collector/loops/register_store.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace ov::collector {
namespace {

constexpr std::uint32_t highest_register_level = 64;
constexpr std::uint64_t least_page_bytes = 4096;

symbols::StackCopy stack_of(const sampler::RegisterRecord& record) {
  const std::size_t words = std::min<std::size_t>(record.stack_words, std::size(record.stack));
  symbols::StackCopy copy{{std::span(record.stack).first(words),
                           record.registers.at[sampler::arch::sp] - std::uint64_t{8} * record.words_below}};
  if (record.frame_top_start != 0) copy.frame_top = {record.frame_top, record.frame_top_start};
  return copy;
}

}  // namespace

void RegisterStore::add(Part& part, const Part::Sample& sample) {
  if (sample.record.level < level_) return;
  part.samples.push_back(sample);
  ++part.added;
  // While the job is computing, so that the clock is the one that it runs at.
  if (++added_ % 1024 == 0 || (added_ >= 8 && std::has_single_bit(added_))) clock_.measure();
  for (++size_; size_ > capacity;) {
    ++level_;
    for (const std::shared_ptr<Part>& each : parts_) {
      size_ -= std::erase_if(each->samples, [&](const Part::Sample& old) {
        return old.record.level < level_ || level_ == highest_register_level;
      });
    }
    std::erase_if(parts_, [](const auto& each) { return each->samples.empty() && each.use_count() == 1; });
  }
}

void RegisterStore::describe(Part& part, const profile::Process& process) {
  part.pid = process.identity.pid;
  const std::size_t added = std::min(std::exchange(part.added, 0), part.samples.size());
  for (std::size_t i = part.samples.size() - added; i < part.samples.size(); ++i) {
    const Part::Sample& sample = part.samples[i];
    const auto thread =
        std::ranges::lower_bound(process.threads, sample.serial, {}, &profile::Thread::serial);
    if (thread != process.threads.end() && thread->serial == sample.serial)
      part.tids[sample.serial] = thread->tid;
    for (std::uint32_t at = sample.context;
         at != 0 && at < process.contexts.size() && !part.contexts.contains(at);
         at = process.contexts[at].parent) {
      const profile::Context& context = part.contexts[at] = process.contexts[at];
      if (context.module < process.modules.size() && !part.module_keys.contains(context.module))
        part.module_keys[context.module] = process.modules[context.module].key();
    }
  }
}

symbols::RegisterSamples RegisterStore::samples(const std::map<std::string, std::uint32_t>& modules) const {
  symbols::RegisterSamples result{.sve_bytes = sve_vector_bytes()};
  for (const std::shared_ptr<Part>& each : parts_) {
    const Part& part = *each;
    std::map<std::uint32_t, std::uint32_t> frames{{0, profile::none}};  // By context. Parents come first.
    for (const auto& [number, context] : part.contexts) {
      const auto key = part.module_keys.find(context.module);
      const auto module = key == part.module_keys.end() ? modules.end() : modules.find(key->second);
      const bool is_code = context.kind == ContextKind::frame && module != modules.end();
      frames[number] = result.frames.size();
      result.frames.push_back(
          {frames.at(context.parent), is_code ? module->second : profile::none, context.address});
    }
    const std::size_t first = result.samples.size();
    for (const auto& [serial, context, record] : part.samples) {
      if (!part.contexts.contains(context) || !part.tids.contains(serial)) continue;
      // A call path leaves out the profiler's own frames, so its last frame may not be the one that was
      // running.
      const bool is_of_last_frame =
          (record.registers.at[sampler::arch::pc] - part.contexts.at(context).address) % least_page_bytes ==
          0;
      result.samples.push_back(
          {.pid = part.pid,
           .tid = part.tids.at(serial),
           .frame = frames.at(context),
           .number = record.number,
           .gap = static_cast<double>(record.gap) * 1e-9,
           .registers = std::span(record.registers.at).first(is_of_last_frame ? sampler::arch::pc : 0),
           .stack = stack_of(record)});
    }
    std::ranges::stable_sort(std::span(result.samples).subspan(first), {},
                             &symbols::RegisterSamples::Sample::tid);
  }
  return result;
}

}  // namespace ov::collector
