// The machine code of a host's hot loops, and what the registers in its samples showed about them. Only
// counts, distances and rates are here: no value of a register, and no address of data.
#pragma once

#include <optional>
#include <string>

#include "profile/module.h"
#include "profile/schema.h"

namespace ov::profile {

// Which iterations run an instruction.
enum class Frequency : std::uint8_t {
  always,
  usually,    // It is conditional, and on the path with most samples.
  sometimes,  // It is conditional, and off that path.
  never,      // It is conditional, and has no sample where it would have had some.
};

enum class MemoryRole : std::uint8_t {
  unused,
  array,
  stack,     // A fixed place in the frame: a spilled register, or a local variable.
  constant,  // A fixed place in the module.
};

struct LoopInstruction {
  std::uint64_t address = 0;
  std::uint32_t length = 0;
  std::uint32_t file = none;  // With `line`, the innermost location that is not in a system header.
  std::uint32_t line = 0;
  Frequency frequency = Frequency::always;
  MemoryRole memory = MemoryRole::unused;
  // Not 0 where a load reads what a store with the same number wrote, in this iteration or the one before.
  std::uint32_t cell = 0;
  std::uint32_t access = none;  // Into HotLoop::accesses.
  std::uint32_t callee = none;  // Into HotLoop::callees.

  static void fields(auto& self, auto&& field) {
    field(1, self.address, Differences{});
    field(2, self.length);
    field(3, self.file, Differences{});
    field(4, self.line, Differences{});
    field(5, self.frequency);
    field(6, self.memory);
    field(7, self.cell);
    field(8, self.access, Differences{});
    field(9, self.callee, Differences{});
  }
  bool operator==(const LoopInstruction&) const = default;
};

enum class AccessPattern : std::uint8_t {
  regular,    // The address moves by the same distance in each iteration.
  indirect,   // It depends on data that the loop loads.
  irregular,  // It is computed in some other way.
};

// The loads, or the stores, that walk one array together: unrolled copies, and neighbours in a stencil.
struct LoopAccess {
  bool is_store = false;
  AccessPattern pattern = AccessPattern::regular;
  std::uint32_t element_bytes = 0;
  // Bytes for each iteration of the machine loop, then of the loops around it, as far as they are known.
  std::vector<std::int64_t> strides;
  std::optional<std::uint64_t> footprint_bytes;  // The range that one thread covers.
  std::uint32_t array = 0;                       // The loop's first access to the same range of memory.
  // The part of the footprint that it is seen to cover before it comes back to any of it. A loop that works
  // block by block covers one block.
  std::uint64_t swept_bytes = 0;
  // The distinct bytes that an iteration of the machine loop loads or stores there.
  std::uint32_t used_bytes = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.is_store);
    field(2, self.pattern);
    field(3, self.element_bytes);
    field(4, self.strides);
    field(5, self.footprint_bytes);
    field(6, self.array);
    field(7, self.swept_bytes);
    field(8, self.used_bytes);
  }
  bool operator==(const LoopAccess&) const = default;
};

// A loop as one thread ran it, or as all the host's threads did.
struct LoopRun {
  std::uint32_t pid = 0;  // 0 for the whole host.
  std::uint32_t tid = 0;
  Micros time = 0;                   // What the samples with registers stand for. Only a weight.
  std::optional<double> trip_count;  // In source iterations: the mean over the times that it was entered.
  bool has_fixed_trip_count = false;
  std::optional<double> iterations_per_s;  // Of the machine loop, in its own code and its callees.

  static void fields(auto& self, auto&& field) {
    field(1, self.pid);
    field(2, self.tid);
    field(3, self.time);
    field(4, self.trip_count);
    field(5, self.has_fixed_trip_count);
    field(6, self.iterations_per_s);
  }
  bool operator==(const LoopRun&) const = default;
};

struct HotLoop {
  std::uint64_t function = 0;  // Function::start.
  std::uint32_t number = 0;    // Loop::number.
  // Its own instructions, without those of nested loops, in the order in which they run.
  Table<LoopInstruction> instructions;
  std::string code;  // Their bytes, one after another.
  std::vector<std::string> callees;
  // One iteration of the machine loop does `unrolled` of the source loop, for each of `jammed` iterations of
  // the loop around it. Vector lanes count in either.
  std::optional<std::uint32_t> unrolled;
  std::uint32_t jammed = 1;
  bool is_counted = false;  // Its number of iterations is known when it starts.
  std::vector<LoopAccess> accesses;
  std::vector<LoopRun> runs;  // The host's, then those of its threads if there are several.
  // Of the machine loop, in each call of its function, where that number is the same every time.
  std::optional<double> iterations_per_call;

  static void fields(auto& self, auto&& field) {
    field(1, self.function);
    field(2, self.number);
    field(3, self.instructions);
    field(4, self.code);
    field(5, self.callees);
    field(6, self.unrolled);
    field(7, self.jammed);
    field(8, self.is_counted);
    field(9, self.accesses);
    field(10, self.runs);
    field(11, self.iterations_per_call);
  }
  bool operator==(const HotLoop&) const = default;
};

struct ModuleLoops {
  Module module;
  std::uint32_t machine = 0;  // The ELF header's e_machine.
  std::vector<std::string> files;
  std::vector<HotLoop> loops;

  static void fields(auto& self, auto&& field) {
    field(1, self.module);
    field(2, self.machine);
    field(3, self.files);
    field(4, self.loops);
  }
  bool operator==(const ModuleLoops&) const = default;
};

struct Cache {
  std::uint32_t level = 0;
  std::uint64_t bytes = 0;
  std::uint32_t cpus = 0;  // The hardware threads that share it.

  static void fields(auto& self, auto&& field) {
    field(1, self.level);
    field(2, self.bytes);
    field(3, self.cpus);
  }
  bool operator==(const Cache&) const = default;
};

// What a model of a loop needs to know about the processor that ran it.
struct Processor {
  // On x86-64, CPUID's vendor, family and model. On AArch64, "arm", and MIDR's implementer and part number.
  std::string vendor;
  std::uint32_t family = 0;
  std::uint32_t model = 0;
  std::uint32_t vector_bits = 0;   // Its widest floating-point vectors.
  std::optional<double> clock_hz;  // Timed by the collector while the job ran.
  Table<Cache> caches;             // Those that hold data, from the innermost.

  static void fields(auto& self, auto&& field) {
    field(1, self.vendor);
    field(2, self.family);
    field(3, self.model);
    field(4, self.vector_bits);
    field(5, self.clock_hz);
    field(6, self.caches);
  }
  bool operator==(const Processor&) const = default;
};

struct HostLoops {
  Processor processor;
  std::vector<ModuleLoops> modules;

  static void fields(auto& self, auto&& field) {
    field(1, self.processor);
    field(2, self.modules);
  }
  bool operator==(const HostLoops&) const = default;
};

// Whether every index is in range, and every figure is one that a run can give.
bool is_valid(const HostLoops& loops);

}  // namespace ov::profile
