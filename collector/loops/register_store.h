// The samples with registers that a host's processes logged. They stay in memory until the job's names are
// resolved, when the loops are measured from them. sampler/loops/register_log.h says how they are thinned.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "collector/loops/processor_facts.h"
#include "profile/process.h"
#include "sampler/loops/register_record.h"
#include "symbols/loops/register_samples.h"

namespace ov::collector {

class RegisterStore {
 public:
  static constexpr std::size_t capacity = 16'384;

  // One process's part.
  struct Part {
    struct Sample {
      std::uint32_t serial;  // Of its thread.
      std::uint32_t context;
      sampler::RegisterRecord record;
    };

    std::deque<Sample> samples;
    std::size_t added = 0;  // Since describe() was last called.
    // What describe() has copied from the process, which may be gone by the time that it is needed.
    std::uint32_t pid = 0;
    std::map<std::uint32_t, std::uint32_t> tids;  // By serial.
    std::map<std::uint32_t, profile::Context> contexts;
    std::map<std::uint32_t, std::string> module_keys;
  };

  // The store drops it once it has no samples and nothing else holds it.
  std::shared_ptr<Part> add_part() { return parts_.emplace_back(std::make_shared<Part>()); }
  std::size_t parts() const { return parts_.size(); }
  void add(Part& part, const Part::Sample& sample);
  // The lowest level of burst that is still wanted.
  std::uint32_t level() const { return level_; }

  static void describe(Part& part, const profile::Process& process);
  // The result points into the store. `modules` numbers the modules by their keys.
  symbols::RegisterSamples samples(const std::map<std::string, std::uint32_t>& modules) const;
  profile::Processor processor() const { return read_processor_facts(clock_); }

 private:
  std::vector<std::shared_ptr<Part>> parts_;
  std::size_t size_ = 0;
  std::uint64_t added_ = 0;
  std::uint32_t level_ = 0;
  ClockRate clock_;
};

}  // namespace ov::collector
