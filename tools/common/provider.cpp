#include "tools/common/provider.h"

#include <openssl/conf.h>
#include <openssl/err.h>
#include <openssl/provider.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <vector>

#include "lib/base/openssl_error.h"
#include "provider/groups.h"

namespace csidh {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> usual_places() {
  std::vector<fs::path> places;
  if (const char* folder = std::getenv("OPENSSL_MODULES")) places.push_back(fs::path(folder) / "csidh.so");
  std::error_code unreadable;
  const fs::path program = fs::read_symlink("/proc/self/exe", unreadable);
  if (!unreadable) places.push_back(program.parent_path().parent_path() / "lib/ossl-modules/csidh.so");
  places.push_back(fs::path(OPENSSL_info(OPENSSL_INFO_MODULES_DIR)) / "csidh.so");
  return places;
}

/// OpenSSL goes on in silence when a provider in its configuration fails to start.
bool configuration_activates_provider() {
  const std::unique_ptr<char, void (*)(char*)> path(CONF_get1_default_config_file(),
                                                    [](char* text) { OPENSSL_free(text); });
  const std::unique_ptr<CONF, void (*)(CONF*)> file(NCONF_new(nullptr), NCONF_free);
  const char* found = path && file && NCONF_load(file.get(), path.get(), nullptr) == 1 ? "default" : nullptr;
  for (const char* name : {"openssl_conf", "providers", "csidh", "activate"}) {
    if (found != nullptr) found = NCONF_get_string(file.get(), found, name);
  }
  ERR_clear_error();
  return found != nullptr;
}

}  // namespace

void keep_clients_in_process() { setenv("CSIDH_OFFLOAD_CLIENTS", "no", 1); }

std::optional<std::string> why_absent(std::string_view group) {
  const auto* ours = std::ranges::find(provider::kGroups, group, &provider::TlsGroup::name);
  if (ours == provider::kGroups.end() || OpenSSL_version_num() >= ours->standard->since_openssl) return std::nullopt;
  return std::string(group) + " needs " + ours->standard->name + ", which OpenSSL has from 3.5 on; this is " +
         OpenSSL_version(OPENSSL_VERSION_STRING);
}

Result<std::string> load_provider(const std::string& file) {
  if (file.empty() && OSSL_PROVIDER_available(nullptr, "csidh") == 1) return std::string("OpenSSL's configuration");
  if (file.empty() && configuration_activates_provider()) {
    return Error{Code::aborted, "OpenSSL's configuration activates csidh, but it did not start"};
  }
  std::string tried;
  for (const fs::path& place : file.empty() ? usual_places() : std::vector{fs::absolute(file)}) {
    if (std::error_code unreadable; !fs::exists(place, unreadable)) {
      tried += (tried.empty() ? "" : " or ") + place.string();
      continue;
    }
    ERR_clear_error();
    if (OSSL_PROVIDER* provider = OSSL_PROVIDER_try_load(nullptr, place.c_str(), 1)) {
      static std::vector<std::shared_ptr<OSSL_PROVIDER>> loaded;  // Until the program ends.
      loaded.emplace_back(provider, OSSL_PROVIDER_unload);
      return place.string();
    }
    return Error{Code::failed_precondition, "cannot load " + place.string() + ": " + openssl_cause()};
  }
  return Error{Code::not_found, "there is no " + tried};
}

}  // namespace csidh
