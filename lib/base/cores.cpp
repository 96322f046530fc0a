#include "lib/base/cores.h"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "lib/base/cpu.h"

namespace csidh {
namespace {

/// Where there is no limit, the quota is "max" or -1.
std::optional<double> quota_of(const std::string& group) {
  double quota = 0, period = 0;
  if (!(std::ifstream(group + "/cpu.max") >> quota >> period)) {
    std::ifstream(group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

}  // namespace

std::optional<double> cpu_quota(const std::string& root) {
  std::optional<double> tightest;
  std::ifstream memberships(root + "/proc/self/cgroup");
  for (std::string id, controllers, path;
       getline(memberships, id, ':') && getline(memberships, controllers, ':') && getline(memberships, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // A container sees its own group at the top of the mount, whatever the path says, and this gets there too.
    for (path += '/'; path.find('/') != std::string::npos;) {
      path.resize(path.rfind('/'));
      if (const auto quota = quota_of(mount + path)) tightest = std::min(tightest.value_or(*quota), *quota);
    }
  }
  return tightest;
}

std::size_t usable_cores() {
  const auto allowed = static_cast<double>(allowed_cores());
  return static_cast<std::size_t>(std::ceil(std::min(allowed, cpu_quota().value_or(allowed))));
}

}  // namespace csidh
