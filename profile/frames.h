// The container that all our files share: a header, then compressed frames that each carry a checksum.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ov::profile {

enum class FileKind : std::uint16_t { manifest = 1, process, topology, collection, merged, now };

std::uint64_t checksum_of(std::string_view bytes);
std::string header_bytes(FileKind kind);
// Checkpoints are many and small, and a snapshot replaces them in the end.
enum class Packing { tight, quick };
std::string frame_bytes(std::string_view payload, Packing packing = Packing::tight);

class FrameReader {
 public:
  // Throws Error unless the bytes begin as a file of this kind does. `name` stands for the file in messages.
  FrameReader(std::string_view bytes, FileKind kind, const std::string& name);

  // The next payload. Nothing at the end of the file, or at a frame that is cut or damaged.
  std::optional<std::string> next();
  bool at_end() const { return rest_.empty(); }
  std::uint32_t version() const { return version_; }

 private:
  std::string_view rest_;
  std::uint32_t version_ = 0;
};

// Throws Error.
std::string read_bytes(const std::filesystem::path& path);

}  // namespace ov::profile
