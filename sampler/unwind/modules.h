// The process's modules: the ELF files that its samples have been in.
//
// A module is a file. It has a number and a record in the shared memory, which last as long as the process.
// A load is one stay of that file in memory, from dlopen to dlclose. A file that is loaded again has a new
// load, perhaps at another address, and its old number. Any handler may add either, and none waits.
#pragma once

#include "sampler/segment.h"
#include "sampler/unwind/link_maps.h"
#include "sampler/unwind/versioned.h"

namespace ov::sampler {

// Module numbers from here up to CodeLocation::no_module are free to stand for other things.
inline constexpr std::uint32_t max_modules = 16000;

// A load's slot in the table, and the version of that slot. What was cached under it lapses with the load.
struct LoadId {
  static constexpr std::uint32_t max_loads = 1 << 13;

  LoadId() = default;
  LoadId(std::uint32_t index, std::uint32_t version) : bits(version * max_loads + index) {}
  std::uint32_t index() const { return bits % max_loads; }
  bool operator==(const LoadId&) const = default;

  std::uint32_t bits;
};

struct LoadedModule : ElfImage {
  std::uint32_t number;
  LoadId load;

  bool is_loader() const { return bias != 0 && bias == loader.loader_base; }
  CodeLocation location(ContextKind kind, std::uint64_t address) const {
    return {kind, number, address - bias};
  }
};

// Lives in zeroed memory.
class ModuleTable {
 public:
  // The module whose code holds the address. Nothing for generated code, or if the tables are full.
  std::optional<LoadedModule> find(std::uint64_t address, Segment& segment);

  // The slots of the table, some of which are empty.
  std::uint32_t size() const {
    return std::min(loads_used_.load(std::memory_order_acquire), LoadId::max_loads);
  }
  std::optional<LoadedModule> at(std::uint32_t index) const;

  bool is_loaded(LoadId load) const { return LoadId(load.index(), loads_[load.index()].version()) == load; }
  // The same as LoadedModule::location, for a frame whose rule was cached.
  CodeLocation location(LoadId load, std::uint64_t address) const {
    const std::uint64_t word = numbers_and_biases_[load.index()].load(std::memory_order_relaxed);
    return {ContextKind::frame, static_cast<std::uint32_t>(word >> 48), address - word};
  }

  // After dlclose, whose addresses other code may take.
  void forget_unloaded(Segment& segment);
  bool has_unloaded() const { return has_unloaded_.load(std::memory_order_relaxed); }

 private:
  std::optional<LoadedModule> add_load(const FoundObject& found, Segment& segment);
  std::uint32_t number_of(const FoundObject& found, Segment& segment);
  const LoadedModule& note_load(const LoadedModule& module);
  void forget(const LoadedModule& module, Segment& segment);

  std::atomic<std::uint32_t> loads_used_;
  std::atomic<bool> has_unloaded_;
  Versioned<LoadedModule> loads_[LoadId::max_loads];
  std::atomic<std::uint64_t> numbers_and_biases_[LoadId::max_loads];  // In 16 and 48 bits.
  // For each module number, where its Description is in the text table. 0 while the number is free.
  std::atomic<std::uint32_t> descriptions_[max_modules];
  LinkMaps link_maps_;
};

}  // namespace ov::sampler
