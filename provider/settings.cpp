#include "provider/settings.h"

#include <algorithm>

#include "lib/base/bytes.h"
#include "lib/base/parse_number.h"

namespace csidh::provider {
namespace {

using std::chrono::milliseconds;

constexpr std::string_view kBlanks = " \t\r\n";
constexpr unsigned kLongestTimeoutMs = 3'600'000;
constexpr unsigned kMostDescriptors = 1 << 30;

/// One core in process is slower than a daemon, and a short `timeout_ms` must not make falling back impossible.
constexpr int kLocalTimeoutFactor = 4;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

struct Setting {
  std::string name;  ///< As it was spelt where it was found.
  std::string_view value;

  [[nodiscard]] Error refusal(const std::string& why) const {
    return {Reason::bad_setting, name + " is " + in_quotes(value, 256) + ": " + why};
  }
};

Setting find_setting(const std::string& name, const Lookup& section, const Lookup& environment) {
  std::string variable = "CSIDH_" + name;
  std::ranges::transform(variable, variable.begin(),
                         [](char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; });
  if (const char* value = environment(variable); value != nullptr && !trimmed(value).empty()) {
    return {variable, trimmed(value)};
  }
  const char* value = section(name);
  return {name, trimmed(value != nullptr ? value : "")};
}

Result<unsigned> number_in(const Setting& setting, unsigned fallback, unsigned most) {
  if (setting.value.empty()) return fallback;
  const bool hex = setting.value.starts_with("0x") || setting.value.starts_with("0X");
  const auto number = parse_number<unsigned>(setting.value.substr(hex ? 2 : 0), hex ? 16 : 10);
  if (number && *number >= 1 && *number <= most) return *number;
  return setting.refusal("it must be a whole number from 1 to " + std::to_string(most));
}

/// Whether it is `other`, and not `usual`, which is the default.
Result<bool> is_other(const Setting& setting, std::string_view usual, std::string_view other) {
  if (setting.value.empty() || setting.value == usual || setting.value == other) return setting.value == other;
  return setting.refusal("it must be " + std::string(usual) + " or " + std::string(other));
}

/// Addresses are parted by commas, or by blanks before the next `unix:`, so a path may hold a space.
Result<std::vector<net::Address>> daemons_in(const Setting& setting) {
  std::vector<net::Address> daemons;
  for (std::string_view rest = setting.value; !rest.empty();) {
    const std::size_t end = std::min({rest.find(','), rest.find(" unix:"), rest.find("\tunix:"), rest.size()});
    const std::string_view text = trimmed(rest.substr(0, end));
    rest.remove_prefix(std::min(end + 1, rest.size()));
    if (text.empty()) continue;
    if (!text.starts_with("unix:")) return setting.refusal("each address must be unix:PATH");
    auto address = net::parse_address(text);
    if (!address) return setting.refusal(address.error().message);
    daemons.push_back(std::move(*address));
  }
  if (daemons.empty() && !setting.value.empty()) return setting.refusal("it holds no address");
  return daemons;
}

Result<GroupSettings> settings_of(const TlsGroup& group, const std::function<Setting(const std::string&)>& find) {
  const std::string name = group.name;
  const auto timeout = number_in(find("timeout_ms"), group.timeout.count(), kLongestTimeoutMs);
  if (!timeout) return timeout.error();
  const auto code_point = number_in(find(name + "_code_point"), group.code_point, UINT16_MAX);
  if (!code_point) return code_point.error();

  const Setting chosen = find(name + "_suite");
  const Field& field = *(*find_suite(group.suite))->field;
  const auto suite = find_suite(chosen.value.empty() ? group.suite : chosen.value);
  if (!suite) return chosen.refusal(suite.error().text());
  if ((*suite)->field != &field) return chosen.refusal("the group needs a suite of " + std::string(field.name));

  return GroupSettings{.name = group.name,
                       .code_point = static_cast<std::uint16_t>(*code_point),
                       .suite = *suite,
                       .daemon_timeout = milliseconds(*timeout),
                       .local_timeout = std::max(milliseconds(*timeout), kLocalTimeoutFactor * group.timeout),
                       .standard = group.standard};
}

}  // namespace

Result<Settings> read_settings(const Lookup& section, const Lookup& environment) {
  const auto find = [&](const std::string& name) { return find_setting(name, section, environment); };
  auto daemons = daemons_in(find("socket"));
  if (!daemons) return daemons.error();
  const auto fails = is_other(find("on_failure"), "local", "fail"),
             rotates = is_other(find("balance"), "first", "roundrobin"),
             offloads = is_other(find("offload_clients"), "no", "yes"),
             own_keys = is_other(find("single_use_keys"), "fast", "suite");
  for (const auto* choice : {&fails, &rotates, &offloads, &own_keys}) {
    if (!*choice) return choice->error();
  }

  Settings settings{*std::move(daemons), !*fails, *rotates, *offloads,
                    *own_keys ? SingleUseKeys::suite : SingleUseKeys::fast};
  const auto max_descriptors = number_in(find("max_descriptors"), settings.max_descriptors, kMostDescriptors);
  if (!max_descriptors) return max_descriptors.error();
  settings.max_descriptors = *max_descriptors;
  for (std::size_t index = 0; index < kGroups.size(); ++index) {
    const auto group = settings_of(kGroups[index], find);
    if (!group) return group.error();
    settings.groups[index] = *group;
  }
  const auto is_set = [&](const GroupSettings& group) {
    return !find(group.name + std::string("_code_point")).value.empty();
  };
  for (const GroupSettings& owner : settings.groups) {
    if (!is_set(owner)) continue;
    for (GroupSettings& other : settings.groups) {
      if (&other == &owner || other.code_point != owner.code_point) continue;
      if (is_set(other)) {
        return Error{Reason::bad_setting, std::string(owner.name) + " and " + other.name + " have the same code point"};
      }
      other.code_point = 0;
    }
  }
  return settings;
}

}  // namespace csidh::provider
