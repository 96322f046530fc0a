#include "lib/net/descriptor.h"

#include <dirent.h>
#include <unistd.h>

#include <system_error>

namespace csidh::net {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::optional<std::size_t> open_descriptors() {
  DIR* folder = opendir("/proc/self/fd");
  if (folder == nullptr) return std::nullopt;
  std::size_t entries = 0;
  while (readdir(folder) != nullptr) ++entries;
  closedir(folder);
  return entries - 3;  // ".", ".." and the folder's own.
}

Error system_error(std::string_view attempt, int number) {
  return {Code::unavailable, std::string(attempt) + ": " + std::generic_category().message(number)};
}

}  // namespace csidh::net
