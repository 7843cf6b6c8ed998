#include "sampler/io/temporary_names.h"

#include "base/text.h"
#include "sampler/segment.h"

namespace ov::sampler::io {
namespace {

struct NameKey {
  explicit NameKey(std::string_view name) : hash(mix(hash_text(name))) {}

  std::uint32_t set() const { return hash >> 48; }
  std::uint32_t tag() const { return static_cast<std::uint32_t>(hash >> 24) << 8 | 1U << 31; }

  std::uint64_t hash;
};

}  // namespace

void TemporaryNames::add(std::string_view name, std::size_t suffix_length) {
  if (suffix_length > suffix_mask) return;
  const NameKey key(name);
  const std::uint32_t word = key.tag() | suffix_length;
  has_any_ = true;
  auto& set = sets_[key.set() % set_count];
  for (std::atomic<std::uint32_t>& way : set) {
    if (std::uint32_t empty = 0; way.compare_exchange_strong(empty, word)) return;
  }
  set[ways - 1] = word;
}

std::size_t TemporaryNames::fold(char* path, std::size_t length) const {
  if (!has_any_) return length;
  for (std::size_t end = length; end > 0;) {
    const std::string_view name = base_name({path, end});
    const NameKey key(name);
    for (const std::uint32_t word : sets_[key.set() % set_count]) {
      const std::size_t suffix_length = word & suffix_mask;
      if (word - suffix_length != key.tag() || name.size() < random_length + suffix_length) continue;
      char* const suffix = path + end - suffix_length;
      char* const star = suffix - random_length;
      *star = '*';
      __builtin_memmove(star + 1, suffix, path + length - suffix);
      length -= random_length - 1;
      break;
    }
    end -= std::min(end, name.size() + 1);
  }
  return length;
}

}  // namespace ov::sampler::io
