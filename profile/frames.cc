#include "profile/frames.h"

#define XXH_INLINE_ALL
#define XXH_NO_XXH3
#include <xxhash.h>
#include <zstd.h>

#include <bit>
#include <cstring>
#include <memory>

#include "profile/file.h"

namespace ov::profile {
namespace {

static_assert(std::endian::native == std::endian::little);

struct FileHeader {
  char magic[4] = {'\x89', 'O', 'V', 'C'};
  std::uint16_t version = format_version;
  FileKind kind{};
};

struct [[gnu::packed]] FrameHeader {
  std::uint32_t size;
  std::uint64_t checksum;
};

constexpr std::size_t max_payload_bytes = std::size_t{1} << 31;

}  // namespace

std::uint64_t checksum_of(std::string_view bytes) {
  return XXH64(bytes.data(), bytes.size(), bytes.size());
}

std::string header_bytes(FileKind kind) {
  const FileHeader header{.kind = kind};
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

std::string frame_bytes(std::string_view payload, Packing packing) {
  if (payload.size() > max_payload_bytes) {
    throw Error("a record is larger than the format's limit of 2 GiB; profile a shorter run");
  }
  std::string frame(sizeof(FrameHeader) + ZSTD_compressBound(payload.size()), '\0');
  char* const packed = frame.data() + sizeof(FrameHeader);
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd(ZSTD_createCCtx(),
                                                                               ZSTD_freeCCtx);
  if (!zstd) throw std::bad_alloc();
  const std::size_t size =
      ZSTD_compressCCtx(zstd.get(), packed, frame.size() - sizeof(FrameHeader), payload.data(),
                        payload.size(), packing == Packing::quick ? -1 : ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size)) throw std::bad_alloc();
  const FrameHeader header{static_cast<std::uint32_t>(size), checksum_of({packed, size})};
  std::memcpy(frame.data(), &header, sizeof header);
  frame.resize(sizeof header + size);
  return frame;
}

FrameReader::FrameReader(std::string_view bytes, FileKind kind, const std::string& name) {
  FileHeader header;
  if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
  if (header.kind != kind || header.version == 0 ||
      std::memcmp(header.magic, FileHeader().magic, sizeof header.magic) != 0) {
    throw Error(name + " is damaged, or is not a file of ovcollect's; copy it again or remove it");
  }
  if (header.version > format_version) {
    throw Error(name + " has format version " + std::to_string(header.version) +
                ", and this ovcollect reads up to " + std::to_string(format_version) +
                "; use a newer ovcollect");
  }
  version_ = header.version;
  rest_ = bytes.substr(sizeof header);
}

std::optional<std::string> FrameReader::next() {
  FrameHeader header;
  if (rest_.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, rest_.data(), sizeof header);
  const std::string_view packed = rest_.substr(sizeof header, header.size);
  if (packed.size() != header.size || checksum_of(packed) != header.checksum) return std::nullopt;

  const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > max_payload_bytes) return std::nullopt;
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd(ZSTD_createDCtx(),
                                                                               ZSTD_freeDCtx);
  std::string payload(size, '\0');
  if (ZSTD_decompressDCtx(zstd.get(), payload.data(), size, packed.data(), packed.size()) != size) {
    return std::nullopt;
  }
  rest_.remove_prefix(sizeof header + packed.size());
  return payload;
}

}  // namespace ov::profile
