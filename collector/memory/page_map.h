// Asks the kernel about single pages of a process. No question holds the process's memory lock for longer
// than one page table takes to read, however large the process is.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace ov::collector {

// An entry of /proc/PID/pagemap.
struct Page {
  std::uint64_t bits = 0;

  bool is_resident() const { return (bits >> 63 & 1) != 0; }
  bool is_swapped() const { return (bits >> 62 & 1) != 0; }
  bool is_file() const { return (bits >> 61 & 1) != 0; }  // Shared memory too.
  // Mapped only here. Not so for the kernel's page of zeros, or for a page that a forked child shares.
  bool is_exclusive() const { return (bits >> 56 & 1) != 0; }
};

std::uint64_t page_bytes();

class PageSource {
 public:
  virtual ~PageSource() = default;
  // The pages from `address` on. False if the process can't be asked.
  virtual bool read(std::uint64_t address, std::span<Page> pages) const = 0;
};

class PageMap final : public PageSource {
 public:
  // `process_folder` ends in a slash.
  explicit PageMap(const std::string& process_folder);
  bool read(std::uint64_t address, std::span<Page> pages) const override;

 private:
  Descriptor file_;
};

// The host's NUMA nodes.
class NumaNodes {
 public:
  explicit NumaNodes(const std::string& folder = "/sys/devices/system/node");

  bool are_several() const { return first_cpus_.size() > 1; }
  // For each address, the first CPU of the node that its page lies on: `profile::none` for a node with no
  // CPU, or for a page that is not there. Empty if the kernel refuses to tell.
  std::vector<std::uint32_t> cpus_near(int pid, const std::vector<std::uint64_t>& addresses) const;

 private:
  std::vector<std::uint32_t> first_cpus_;  // By the kernel's number for the node.
};

}  // namespace ov::collector
