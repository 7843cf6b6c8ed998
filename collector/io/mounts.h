// Which paths lie on a file system that only this host sees.
#pragma once

#include <map>
#include <string>

namespace ov::collector {

class Mounts {
 public:
  // Takes the text of /proc/self/mountinfo.
  explicit Mounts(std::string_view mount_info);

  // False for a type of file system that is unknown here, since it may be a network's.
  bool is_local(std::string_view path) const;

 private:
  std::map<std::string, bool, std::less<>> is_local_;  // By mount point. The root's is empty.
};

}  // namespace ov::collector
