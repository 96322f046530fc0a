// The entry point of csidh.so, and what it tells OpenSSL about itself.
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/params.h>
#include <openssl/prov_ssl.h>
#include <strings.h>

#include <atomic>
#include <cstdio>

#include "lib/base/version.h"
#include "provider/kem.h"
#include "provider/keys.h"
#include "provider/system_log.h"

namespace csidh::provider {
namespace {

constexpr const char* kProperties = "provider=csidh";

/// At exit, other threads may still compute with its settings. It then stays in a list, where a leak checker finds it.
void tear_down(void* provider) {
  static constinit std::atomic<Instance*> kept = nullptr;
  auto* instance = static_cast<Instance*>(provider);
  if (is_cleaning_up()) {
    instance->kept_before = kept.exchange(instance);
  } else {
    delete instance;
  }
}

const OSSL_PARAM* provider_gettable_params(void* /*provider*/) {
  static const OSSL_PARAM kParams[] = {OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_NAME, nullptr, 0),
                                       OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_VERSION, nullptr, 0),
                                       OSSL_PARAM_utf8_ptr(OSSL_PROV_PARAM_BUILDINFO, nullptr, 0),
                                       OSSL_PARAM_int(OSSL_PROV_PARAM_STATUS, nullptr), OSSL_PARAM_END};
  return kParams;
}

int provider_get_params(void* /*provider*/, OSSL_PARAM params[]) {
  for (const auto& [name, value] : {std::pair{OSSL_PROV_PARAM_NAME, "csidh"},
                                    {OSSL_PROV_PARAM_VERSION, version()},
                                    {OSSL_PROV_PARAM_BUILDINFO, "built with " OPENSSL_VERSION_TEXT}}) {
    OSSL_PARAM* param = OSSL_PARAM_locate(params, name);
    if (param != nullptr && OSSL_PARAM_set_utf8_ptr(param, value) != 1) return 0;
  }
  OSSL_PARAM* status = OSSL_PARAM_locate(params, OSSL_PROV_PARAM_STATUS);
  return status == nullptr || OSSL_PARAM_set_int(status, 1) == 1;
}

const OSSL_ALGORITHM* query_operation(void* provider, int operation, int* no_cache) {
  *no_cache = 0;
  const auto& instance = *static_cast<Instance*>(provider);
  if (operation == OSSL_OP_KEYMGMT) return instance.key_managers.data();
  return operation == OSSL_OP_KEM ? instance.kems.data() : nullptr;
}

const OSSL_ITEM* get_reason_strings(void* /*provider*/) { return ErrorQueue::reasons(); }

int describe_group(const GroupSettings& group, OSSL_CALLBACK* callback, void* argument) {
  char* name = const_cast<char*>(group.name);
  unsigned code_point = group.code_point, security_bits = group.standard->security_bits, is_kem = 1;
  int first_version = TLS1_3_VERSION, no_limit = 0, never = -1;
  const OSSL_PARAM params[] = {OSSL_PARAM_construct_utf8_string(OSSL_CAPABILITY_TLS_GROUP_NAME, name, 0),
                               OSSL_PARAM_construct_utf8_string(OSSL_CAPABILITY_TLS_GROUP_NAME_INTERNAL, name, 0),
                               OSSL_PARAM_construct_utf8_string(OSSL_CAPABILITY_TLS_GROUP_ALG, name, 0),
                               OSSL_PARAM_construct_uint(OSSL_CAPABILITY_TLS_GROUP_ID, &code_point),
                               OSSL_PARAM_construct_uint(OSSL_CAPABILITY_TLS_GROUP_SECURITY_BITS, &security_bits),
                               OSSL_PARAM_construct_uint(OSSL_CAPABILITY_TLS_GROUP_IS_KEM, &is_kem),
                               OSSL_PARAM_construct_int(OSSL_CAPABILITY_TLS_GROUP_MIN_TLS, &first_version),
                               OSSL_PARAM_construct_int(OSSL_CAPABILITY_TLS_GROUP_MAX_TLS, &no_limit),
                               OSSL_PARAM_construct_int(OSSL_CAPABILITY_TLS_GROUP_MIN_DTLS, &never),
                               OSSL_PARAM_construct_int(OSSL_CAPABILITY_TLS_GROUP_MAX_DTLS, &never),
                               OSSL_PARAM_construct_end()};
  return callback(params, argument);
}

/// To have none of some capability is no failure.
int get_capabilities(void* provider, const char* capability, OSSL_CALLBACK* callback, void* argument) {
  if (strcasecmp(capability, "TLS-GROUP") != 0) return 1;
  const auto& instance = *static_cast<Instance*>(provider);
  for (const GroupSettings& group : instance.settings) {
    if (group.code_point == 0 || !is_available(*group.standard, instance.library)) continue;
    if (describe_group(group, callback, argument) != 1) return 0;
  }
  return 1;
}

const OSSL_DISPATCH* functions() {
  static const OSSL_DISPATCH kFunctions[] = {
      entry<OSSL_FUNC_provider_teardown_fn>(OSSL_FUNC_PROVIDER_TEARDOWN, tear_down),
      entry<OSSL_FUNC_provider_gettable_params_fn>(OSSL_FUNC_PROVIDER_GETTABLE_PARAMS, provider_gettable_params),
      entry<OSSL_FUNC_provider_get_params_fn>(OSSL_FUNC_PROVIDER_GET_PARAMS, provider_get_params),
      entry<OSSL_FUNC_provider_query_operation_fn>(OSSL_FUNC_PROVIDER_QUERY_OPERATION, query_operation),
      entry<OSSL_FUNC_provider_get_reason_strings_fn>(OSSL_FUNC_PROVIDER_GET_REASON_STRINGS, get_reason_strings),
      entry<OSSL_FUNC_provider_get_capabilities_fn>(OSSL_FUNC_PROVIDER_GET_CAPABILITIES, get_capabilities),
      {0, nullptr}};
  return kFunctions;
}

Result<Settings> settings_of(const OSSL_CORE_HANDLE* core, const OSSL_DISPATCH* upcalls) {
  const auto get_core_params = OSSL_FUNC_core_get_params(find_upcall(upcalls, OSSL_FUNC_CORE_GET_PARAMS));
  const auto section = [&](const std::string& name) {
    char* value = nullptr;
    OSSL_PARAM params[] = {OSSL_PARAM_construct_utf8_ptr(name.c_str(), &value, 0), OSSL_PARAM_construct_end()};
    return get_core_params(core, params) == 1 ? value : nullptr;
  };
  return read_settings(sdk::SettingsReader(section));
}

/// A list cannot ask the host what it has, since the host may be asking us. So it goes by OpenSSL's version.
void list_algorithms(Instance& instance) {
  for (std::size_t index = 0; index < kGroups.size(); ++index) {
    const GroupSettings& group = instance.settings[index];
    if (group.code_point == 0 || OpenSSL_version_num() < group.standard->since_openssl) continue;
    instance.key_managers.push_back({group.name, kProperties, key_manager_functions(index)});
    instance.kems.push_back({group.name, kProperties, kem_functions()});
  }
  instance.key_managers.emplace_back();
  instance.kems.emplace_back();
}

void equip_clients(Instance& instance) {
  for (GroupSettings& group : instance.settings) {
    for (sdk::Client* client : {&group.as_server, &group.as_client}) {
      client->random = &instance.random;
      client->on_fallback = std::bind_front(log_fallback, group.name);
    }
  }
}

}  // namespace
}  // namespace csidh::provider

/// Hosts call this as root, before they fork and chroot, so it opens nothing.
extern "C" [[gnu::visibility("default")]] int OSSL_provider_init(const OSSL_CORE_HANDLE* handle,
                                                                 const OSSL_DISPATCH* in, const OSSL_DISPATCH** out,
                                                                 void** provctx) {
  using namespace csidh;
  using namespace csidh::provider;
  for (const int needed : {OSSL_FUNC_CORE_NEW_ERROR, OSSL_FUNC_CORE_VSET_ERROR, OSSL_FUNC_CORE_GET_PARAMS}) {
    if (find_upcall(in, needed) == nullptr) return 0;
  }
  const ErrorQueue errors(handle, in);
  return errors.guard([&]() -> Status {
    auto settings = settings_of(handle, in);
    if (!settings) {
      // HAProxy does not show the error queue here, but only "unknown provider".
      log_warning(settings.error().text());
      std::fprintf(stderr, "csidh provider: %s\n", settings.error().text().c_str());
      return settings.error();
    }
    std::unique_ptr<Instance> instance(new Instance{errors, std::move(*settings), host_library(handle, in)});
    list_algorithms(*instance);
    equip_clients(*instance);
    watch_for_clean_up();
    *provctx = instance.release();
    *out = functions();
    return Ok{};
  });
}
