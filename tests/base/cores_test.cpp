// The default number of workers.
#include "lib/base/cores.h"

#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "tests/support/catch.h"

namespace csidh::test {
namespace {

std::optional<double> quota_with(std::initializer_list<std::pair<const char*, const char*>> files) {
  const auto root = std::filesystem::temp_directory_path() / ("csidh-cgroups-" + std::to_string(getpid()));
  for (const auto& [name, content] : files) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << content;
  }
  const auto quota = cpu_quota(root);
  remove_all(root);
  return quota;
}

}  // namespace

TEST_CASE("the tightest quota of a cgroup and its ancestors counts") {
  CHECK(quota_with({{"proc/self/cgroup", "0::/a/b:c/d\n"},
                    {"sys/fs/cgroup/a/cpu.max", "400000 100000\n"},
                    {"sys/fs/cgroup/a/b:c/cpu.max", "150000 100000\n"},
                    {"sys/fs/cgroup/a/b:c/d/cpu.max", "max 100000\n"}}) == 1.5);
  CHECK(quota_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "50000 100000\n"}}) == 0.5);
  CHECK(quota_with({{"proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/1f\n"},
                    {"sys/fs/cgroup/cpu/x/cpu.max", "1 1\n"},
                    {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n"},
                    {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}) == 2);
  CHECK_FALSE(quota_with({{"proc/self/cgroup", "4:cpu:/\n"},
                          {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                          {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}));
  CHECK_FALSE(quota_with({}));
}

TEST_CASE("CPU affinity limits the usable cores") {
  cpu_set_t before, one{};
  REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  CHECK(usable_cores() == 1);
  REQUIRE(sched_setaffinity(0, sizeof before, &before) == 0);
}

}  // namespace csidh::test
