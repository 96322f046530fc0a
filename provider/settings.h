// The provider's settings, from its section of the OpenSSL configuration and from the environment. No I/O.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "daemon/groupaction/suite.h"
#include "lib/net/address.h"
#include "provider/groups.h"

namespace csidh::provider {

struct GroupSettings {
  const char* name;
  std::uint16_t code_point;  ///< 0 if it was given to another group, which makes this one absent.
  const Suite* suite;
  std::chrono::milliseconds daemon_timeout;  ///< For each daemon that is asked.
  std::chrono::milliseconds local_timeout;   ///< For the wait to compute in process, and again for the computing.
  const Standard* standard = &kX25519;
};

struct Settings {
  std::vector<net::Address> daemons;  ///< In order of preference.
  bool fall_back = true;              ///< `on_failure` is `local`.
  bool round_robin = false;           ///< `balance` is `roundrobin`: each handshake begins with the next daemon.
  bool offload_clients = false;
  SingleUseKeys single_use_keys = SingleUseKeys::fast;  ///< For what it computes in process.
  std::size_t max_descriptors = 65536;
  std::array<GroupSettings, kGroups.size()> groups;
};

/// The value under a name, or null.
using Lookup = std::function<const char*(const std::string& name)>;

/// The variable CSIDH_NAME wins over the section's `name`, and an empty value is no value.
/// Refuses with Code::failed_precondition and BAD_SETTING.
Result<Settings> read_settings(const Lookup& section, const Lookup& environment);

}  // namespace csidh::provider
