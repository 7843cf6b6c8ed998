// Files that processes handed over as they loaded them, in case they are deleted before their first sample.
#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "base/descriptor.h"

namespace ov::collector {

// A path by which this process can open the descriptor's file again.
std::string path_through(const Descriptor& file);
// Empty if the file has none.
std::string build_id_of(const Descriptor& file);

class OfferedFiles {
 public:
  // Only the latest few hundred are kept, since each takes a descriptor and may hold disk space.
  void add(Descriptor file, std::string build_id);

  // Opens the file with that build id. Where there is no id, it is the only one that was deleted from `path`.
  Descriptor find(const std::string& build_id, const std::string& path) const;

 private:
  struct Offer {
    Descriptor file;
    std::string build_id;
    std::pair<std::uint64_t, std::uint64_t> inode;
  };

  std::deque<Offer> offers_;
};

}  // namespace ov::collector
