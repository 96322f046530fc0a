#include "tools/load/machine.h"

#include <sys/utsname.h>

#include <fstream>

#include "lib/base/cpu.h"

namespace csidh::load {
namespace {

/// Empty where the kernel does not tell it.
std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "";
}

}  // namespace

Machine this_machine() {
  utsname system{};
  uname(&system);
  return {system.nodename, processor_name(), std::string(system.sysname) + " " + system.release + " " + system.machine,
          static_cast<unsigned>(allowed_cores())};
}

}  // namespace csidh::load
