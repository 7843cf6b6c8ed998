#pragma once

#include <chrono>
#include <string>

namespace ov::report {

// A line on standard error that counts work done, and is wiped at the end. It shows only on a terminal, and
// only once the work has taken long enough to notice.
class Progress {
 public:
  explicit Progress(std::string what) : what_(std::move(what)) {}
  Progress(const Progress&) = delete;
  ~Progress();

  void update(std::size_t done, std::size_t total);

 private:
  std::string what_;
  std::chrono::steady_clock::time_point next_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
  std::size_t shown_width_ = 0;
};

}  // namespace ov::report
