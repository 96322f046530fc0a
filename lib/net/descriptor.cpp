#include "lib/net/descriptor.h"

#include <dirent.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "lib/base/bytes.h"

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

Status check_writable(const std::string& path) {
  namespace fs = std::filesystem;
  const std::string attempt = "cannot write " + in_quotes(path, 256);
  std::error_code unknown;
  if (fs::is_directory(path, unknown)) return system_error(attempt, EISDIR);
  const fs::path decider = fs::exists(path, unknown) ? fs::path(path) : fs::absolute(path, unknown).parent_path() / "";
  if (access(decider.c_str(), W_OK) != 0) return system_error(attempt);
  return Ok{};
}

}  // namespace csidh::net
