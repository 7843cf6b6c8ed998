// Adds up the I/O of many short processes, for a ProgramGroup.
#pragma once

#include <map>

#include "profile/io/counts.h"

namespace ov::collector {

class IoGroup {
 public:
  // `contexts` gives the group's number for each of the member's.
  void add(const profile::IoCounts& member, const std::vector<std::uint32_t>& contexts);
  profile::IoCounts sum() const;

  std::uint64_t calls() const { return calls_; }
  // Whether a file was written, or more was read than a script or its settings.
  bool has_moved_data() const;

 private:
  std::uint32_t number_of(profile::FilePattern file);

  profile::IoCounts sum_;
  std::size_t ordered_calls_ = 0;
  std::map<std::uint64_t, std::uint32_t> numbers_;
  std::uint64_t calls_ = 0, bytes_read_ = 0, bytes_written_ = 0;
};

}  // namespace ov::collector
