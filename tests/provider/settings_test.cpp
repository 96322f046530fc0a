// The provider's settings.
#include "provider/settings.h"

#include <map>

#include "tests/support/catch.h"

namespace csidh::provider {
namespace {

using namespace std::chrono_literals;
using Values = std::map<std::string, std::string>;

Result<Settings> settings_from(const Values& section, const Values& environment = {}) {
  const auto lookup_in = [](const Values& values) {
    return [&values](const std::string& name) { return values.contains(name) ? values.at(name).c_str() : nullptr; };
  };
  return read_settings(lookup_in(section), lookup_in(environment));
}

}  // namespace

TEST_CASE("the defaults are the documented ones") {
  const Settings settings = *settings_from({});
  CHECK(settings.daemons.empty());
  CHECK((settings.fall_back && !settings.round_robin && !settings.offload_clients));
  const auto [index, code_point, suite, timeout] =
      GENERATE(table<int, int, std::string, std::chrono::seconds>({{0, 0xFEC0, "ctidh-512", 1s},
                                                                   {1, 0xFEC1, "ctidh-1024", 3s},
                                                                   {2, 0xFEC2, "ctidh-2048", 10s},
                                                                   {3, 0xFEC3, "ctidh-4096", 30s},
                                                                   {7, 0xFEC7, "ctidh-4096", 30s}}));
  CHECK(settings.groups[index].code_point == code_point);
  CHECK(settings.groups[index].suite->name == suite);
  CHECK(settings.groups[index].daemon_timeout == timeout);
  CHECK(settings.groups[index].local_timeout == 4 * timeout);
}

TEST_CASE("the environment wins over the section, unless it is empty") {
  const Settings settings = *settings_from(
      {{"timeout_ms", "5"}, {"on_failure", "fail"}, {"x25519_csidh512_suite", "csidh-512"}},
      {{"CSIDH_TIMEOUT_MS", " 70 "}, {"CSIDH_ON_FAILURE", ""}, {"CSIDH_X25519_CSIDH1024_CODE_POINT", "0xfe42"}});
  CHECK_FALSE(settings.fall_back);
  CHECK(settings.groups[0].suite->name == "csidh-512");
  CHECK(settings.groups[1].code_point == 0xFE42);
  CHECK(settings.groups[2].daemon_timeout == 70ms);
  CHECK(settings.groups[2].local_timeout == 40s);
}

TEST_CASE("sockets are parted by commas or blanks") {
  const auto text = GENERATE("unix:/a,unix:/b c", "unix:/a  unix:/b c", " unix:/a ,\tunix:/b c,");
  CHECK(settings_from({{"socket", text}})->daemons == std::vector<net::Address>{{"/a"}, {"/b c"}});
}

TEST_CASE("numbers may reach both ends of their ranges") {
  const auto first_group = [](const char* timeout, const char* code_point) {
    const auto group = settings_from({{"timeout_ms", timeout}, {"x25519_csidh512_code_point", code_point}})->groups[0];
    return std::tuple(group.daemon_timeout, group.local_timeout, group.code_point);
  };
  CHECK((first_group("1", "1") == std::tuple(1ms, 4s, 1)));
  CHECK((first_group("3600000", "65535") == std::tuple(1h, 1h, 65535)));
}

TEST_CASE("a bad setting is refused by name") {
  const auto [name, value] = GENERATE(table<std::string, std::string>({
      {"socket", "/run/x"},
      {"socket", "127.0.0.1:1"},
      {"socket", "unix:"},
      {"socket", ","},
      {"socket", "unix:/" + std::string(200, 'x')},
      {"timeout_ms", "0"},
      {"timeout_ms", "-1"},
      {"timeout_ms", "1s"},
      {"timeout_ms", "3600001"},
      {"on_failure", "retry"},
      {"balance", "random"},
      {"offload_clients", "true"},
      {"single_use_keys", "own"},
      {"max_descriptors", "0"},
      {"x25519_csidh512_suite", "ctidh-1024"},
      {"x25519_csidh2048_suite", "rsa"},
      {"x25519_csidh512_code_point", "0"},
      {"x25519_csidh512_code_point", "65536"},
      {"x25519_csidh512_code_point", "0x"},
  }));
  CHECK_THAT(settings_from({{name, value}}).error().text(), Catch::Matchers::StartsWith("BAD_SETTING: " + name));
}

TEST_CASE("a code point that is set wins over a default, but not over another that is set") {
  const Settings settings = *settings_from({{"x25519_csidh512_code_point", "0xFEC2"}});
  CHECK(std::pair(settings.groups[0].code_point, settings.groups[2].code_point) ==
        std::pair<std::uint16_t, std::uint16_t>(0xFEC2, 0));
  CHECK(settings_from({{"x25519_csidh512_code_point", "7"}, {"x25519_csidh2048_code_point", "7"}}).error().message ==
        "x25519_csidh512 and x25519_csidh2048 have the same code point");
}

}  // namespace csidh::provider
