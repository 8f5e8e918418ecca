#include "common/base/memory_limit.h"

#include <unistd.h>

#include <cmath>

#include "common/base/output_file.h"
#include "tests/support/status.h"

namespace sepset::testing {
namespace {

class Cgroups : public ::testing::Test {
 protected:
  ~Cgroups() override { std::filesystem::remove_all(folder_); }

  void Write(const std::string& file, const std::string& text) const {
    ASSERT_OK(WriteText(folder_ / file, text + "\n"));
  }
  double LimitOf(const std::string& membership) const {
    Write("membership", membership);
    return CgroupMemoryLimit(folder_ / "membership", folder_);
  }

  const std::filesystem::path folder_ = fmt::format("{}cgroups{}", ::testing::TempDir(), getpid());
};

TEST_F(Cgroups, AServiceIsBoundByItsOwnLimitAndItsSlices) {
  const std::string service = "0::/system.slice/a:b.service";
  Write("system.slice/other.service/memory.max", "1");
  Write("system.slice/a:b.service/memory.max", "max");
  EXPECT_TRUE(std::isinf(LimitOf(service)));
  Write("system.slice/a:b.service/memory.max", "8589934592");
  EXPECT_EQ(LimitOf(service), 8589934592);
  Write("system.slice/memory.max", "4096");
  EXPECT_EQ(LimitOf(service), 4096);
}

TEST_F(Cgroups, AContainerSeesItsGroupAtTheTop) {
  Write("memory.max", "8192");
  EXPECT_EQ(LimitOf("0::/"), 8192);
  EXPECT_EQ(LimitOf("0::/docker/abc"), 8192);
}

TEST_F(Cgroups, Version1KeepsMemoryInAHierarchyOfItsOwn) {
  Write("memory/memory.limit_in_bytes", "9223372036854771712");
  Write("memory/agent/memory.limit_in_bytes", "4096");
  Write("memory/other/memory.limit_in_bytes", "1");
  EXPECT_EQ(LimitOf("5:cpu,cpuacct:/other\n4:memory:/agent\n0::/other"), 4096);
}

}  // namespace
}  // namespace sepset::testing
