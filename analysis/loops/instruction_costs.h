// What instructions cost on a processor, from ovcollect-analyser. analyser/main.cc describes the exchange.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ov::analysis {

struct InstructionCost {
  struct Use {
    std::uint32_t port = 0;
    double cycles = 0;
  };

  bool is_known = false;
  double micro_operations = 0;
  double latency = 0;       // From its register operands.
  double full_latency = 0;  // From its address.
  std::vector<Use> uses;
  std::string text;
};

struct ProcessorPorts {
  struct Port {
    std::string name;
    double units = 1;
  };

  double width = 1;  // Micro-operations in a cycle.
  std::vector<Port> ports;

  // How many of one instruction the processor can run in a cycle.
  double throughput(const InstructionCost& cost) const;
};

struct InstructionCosts : ProcessorPorts {
  std::vector<InstructionCost> costs;  // In the order of the request.
};

struct InstructionBytes {
  std::uint64_t address = 0;
  std::string_view bytes;
};

// Empty if the analyser is not installed, or gives no answer. OVCOLLECT_ANALYSER overrides where it is.
std::optional<InstructionCosts> ask_analyser(std::string_view triple, std::string_view processor,
                                             std::span<const InstructionBytes> instructions);

// A sentence, for when ask_analyser() has given nothing.
std::string why_no_analyser();

}  // namespace ov::analysis
