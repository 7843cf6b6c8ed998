#include "analysis/aggregate/row_index.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <map>

namespace ov::analysis {
namespace {

// Sends every key to one of the last slots, so that searches collide and wrap around.
struct CrowdedHash {
  std::size_t operator()(std::uint64_t key) const { return ~(key % 3); }
};

template <class Hash>
void expect_same_as_a_map(const std::vector<std::uint8_t>& keys) {
  RowIndex<std::uint64_t, Hash> index;
  std::map<std::uint64_t, std::uint32_t> rows;
  for (const std::uint64_t key : keys) {
    const auto next = static_cast<std::uint32_t>(rows.size());
    RC_ASSERT(index.find_or_add(key, next) == rows.try_emplace(key, next).first->second);
  }
  for (std::uint64_t key = 0; key <= UINT8_MAX; ++key)
    RC_ASSERT(index.find(key) == (rows.contains(key) ? rows[key] : profile::none));
}

RC_GTEST_PROP(RowIndex, GivesEachKeyItsFirstRow, (const std::vector<std::uint8_t>& keys)) {
  expect_same_as_a_map<NumberHash>(keys);
  expect_same_as_a_map<CrowdedHash>(keys);
}

}  // namespace
}  // namespace ov::analysis
