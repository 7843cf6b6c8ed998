#include "report/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "report/strings.h"
#include "report/text.h"

namespace ov::report {

Progress::~Progress() {
  if (shown_width_ > 0) std::fputs(fmt::format("\r{:{}}\r", "", shown_width_).c_str(), stderr);
}

void Progress::update(std::size_t done, std::size_t total) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + std::chrono::milliseconds(100);
  if (isatty(STDERR_FILENO) == 0) return;
  const std::string line =
      elide(fmt::format("{}: {} of {}", printable(what_), with_commas(done), with_commas(total)),
            terminal_width(STDERR_FILENO) - 1);
  shown_width_ = std::max(shown_width_, display_width(line));
  std::fputs(fmt::format("\r{:{}}", line, shown_width_).c_str(), stderr);
}

}  // namespace ov::report
