#include "daemon/service/keyring.h"

#include <algorithm>

namespace csidh::service {

Result<Keyring> Keyring::create(const std::vector<HeldKey>& keys, std::span<const Suite* const> served) {
  std::size_t size = 0;
  for (const HeldKey& held : keys) size += held.key.suite().private_key_bytes();
  auto locked = LockedBytes::allocate(size);
  if (!locked) return locked.error();
  const auto storage = std::make_shared<const LockedBytes>(*std::move(locked));

  Keyring keyring;
  std::span<std::uint8_t> room = storage->bytes();
  for (const HeldKey& held : keys) {
    const Suite& suite = held.key.suite();
    const auto mistake = [&](const std::string& what) {
      return Error{Code::invalid_argument, "the key " + in_quotes(held.name) + " " + what};
    };
    if (held.name.empty()) return mistake("needs a name");
    if (keyring.entries_.contains(held.name)) return mistake("is given twice");
    if (std::ranges::find(served, &suite) == served.end()) {
      return mistake("belongs to " + std::string(suite.name) + ", which is not among the suites served");
    }
    std::ranges::copy(held.key.encode(), room.begin());
    auto key = std::make_shared<LockedKey>(LockedKey{&suite, storage, room.first(suite.private_key_bytes())});
    room = room.subspan(suite.private_key_bytes());
    keyring.entries_.emplace(held.name, Entry{std::move(key), held.allowed_users, held.allowed_names});
  }
  return keyring;
}

bool Keyring::Entry::allows(const Caller& caller) const {
  switch (caller.channel) {
    case Caller::Channel::unix_socket:
      return (users.empty() && names.empty()) || (caller.user && std::ranges::count(users, *caller.user) > 0);
    case Caller::Channel::mutual_tls:
      return std::ranges::find_first_of(names, caller.names) != names.end();
    case Caller::Channel::plain_tcp:
      break;
  }
  return false;
}

Result<std::shared_ptr<LockedKey>> Keyring::find(std::string_view name, const Caller& caller) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return Error{Reason::unknown_key, "no key is named " + in_quotes(name)};
  if (found->second.allows(caller)) return found->second.key;
  return Error{Reason::key_forbidden, caller.channel == Caller::Channel::plain_tcp
                                          ? "no held key can be used over plain TCP"
                                          : "this caller is not among those allowed to use the key " + in_quotes(name)};
}

std::vector<std::string_view> Keyring::names_for(const Caller& caller) const {
  std::vector<std::string_view> names;
  for (const auto& [name, entry] : entries_) {
    if (entry.allows(caller)) names.emplace_back(name);
  }
  return names;
}

}  // namespace csidh::service
