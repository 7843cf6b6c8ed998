// Where a report's bytes go.
#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace ov::report {

// Hands text on in large pieces, so that no report is ever held whole.
class Output {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit Output(Sink sink) : sink_(std::move(sink)) {}

  void write(std::string_view text) {
    buffer_ += text;
    if (buffer_.size() >= piece_size) flush();
  }
  template <class... Arguments>
  void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    write(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  void flush() {
    sink_(buffer_);
    buffer_.clear();
  }

 private:
  static constexpr std::size_t piece_size = 1 << 16;
  Sink sink_;
  std::string buffer_;
};

using Writer = std::function<void(Output&)>;

// The reader went away, as `head` does. That is no failure.
struct ClosedPipe {};

std::string write_to_string(const Writer& writer);

// `name` stands for the descriptor in messages. Throws profile::Error or ClosedPipe.
void write_to_descriptor(int descriptor, const std::string& name, const Writer& writer);

// A file that is already there is replaced only once the new one is whole. Throws as above.
void write_to_file(const std::filesystem::path& path, const Writer& writer);

}  // namespace ov::report
