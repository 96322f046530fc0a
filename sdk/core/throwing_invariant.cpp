// Takes the place of lib/base's definition, since a broken invariant may cost a call but never end the host.
#include <stdexcept>
#include <string>

#include "lib/base/invariant.h"

namespace csidh {

void invariant_broken(const char* condition, const char* file, int line) {
  throw std::logic_error(std::string(file) + ":" + std::to_string(line) + ": broken invariant: " + condition);
}

}  // namespace csidh
