#include "collector/io/mounts.h"

#include <gtest/gtest.h>

namespace ov::collector {
namespace {

TEST(Mounts, TheInnermostAndLatestMountDecides) {
  const Mounts mounts(
      "20 1 8:1 / / rw shared:1 - xfs /dev/sda1 rw\n"
      "21 20 0:30 / /scratch rw - autofs auto.scratch rw\n"
      "22 21 0:31 / /scratch rw shared:2 master:1 - lustre 10.0.0.1@o2ib:/fs rw\n"
      "23 22 0:32 / /scratch/own\\040disk rw - ext4 /dev/nvme0n1 rw\n");
  EXPECT_TRUE(mounts.is_local("/tmp/out"));
  EXPECT_TRUE(mounts.is_local("/scratchy"));
  EXPECT_FALSE(mounts.is_local("/scratch"));
  EXPECT_FALSE(mounts.is_local("/scratch/run/out"));
  EXPECT_TRUE(mounts.is_local("/scratch/own disk/out"));
  EXPECT_FALSE(mounts.is_local("[pipe]"));
  EXPECT_FALSE(Mounts("").is_local("/tmp/out"));
}

}  // namespace
}  // namespace ov::collector
