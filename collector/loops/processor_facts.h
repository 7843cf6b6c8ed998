// What the model of a loop needs to know about this host's processor.
#pragma once

#include "profile/loops/hot_loop.h"

namespace ov::collector {

// The processor's clock, timed without counters: a chain of dependent additions takes one cycle for each.
class ClockRate {
 public:
  // Takes about 40 microseconds.
  void measure();
  std::optional<double> hz() const;

 private:
  std::vector<double> measured_;
};

// 0 without SVE.
unsigned sve_vector_bytes();

profile::Processor read_processor_facts(const ClockRate& clock);

}  // namespace ov::collector
