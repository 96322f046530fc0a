#include "tools/load/results_json.h"

#include <nlohmann/json.hpp>

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

namespace csidh::load {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Latency, mean, p50, p90, p99, p999, max)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Interval, seconds, per_second, failed_per_second, latency_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ErrorCount, kind, count, example)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DaemonInterval, seconds, lanes_filled, queue_depth)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DaemonWork, batched_actions, single_actions, batches, encapsulations, pool_hits,
                                   pool_misses, busy_seconds, lanes_filled, per_core_second, timeline)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GeneratorHealth, busy, held_back, late_p99_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stage, rate, concurrency, seconds, completed, failed, unfinished, checked, wrong,
                                   per_second, latency_ms, errors, timeline, generator, daemon)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, address, protocol, op, suite, group, arrivals, reuse_share, mutual_tls,
                                   duration_seconds, connections, timeout_ms, p99_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Machine, host, processor, system, cores)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Daemon, version, backend, io, workers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Results, tool_version, label, started_at, interrupted, settings, machine, daemon,
                                   stages, completed, failed, checked, wrong, main_stage, per_second, latency_ms,
                                   highest_rate, warnings)

namespace {

using nlohmann::json;

constexpr const char* kFormat = "csidh-load";

/// Fields may be added without a new version.
constexpr int kVersion = 1;

Error not_results(const std::string& why) {
  return {Code::invalid_argument, "these are not results of csidh-load: " + why};
}

}  // namespace

std::string encode_results(const Results& results) {
  json document = results;
  document["format"] = kFormat;
  document["version"] = kVersion;
  std::string text;
  for (const char character : document.dump(1, ' ', true, json::error_handler_t::replace)) {
    text += character == '<' ? std::string_view("\\u003c") : std::string_view(&character, 1);
  }
  return text + '\n';
}

Result<Results> decode_results(std::string_view text) {
  try {
    const json document = json::parse(text);
    if (!document.is_object() || !document.contains("format") || document["format"] != kFormat) {
      return not_results(R"(there is no "format": "csidh-load")");
    }
    if (const int version = document.at("version"); version != kVersion) {
      return Error{Code::invalid_argument, "these results are in version " + std::to_string(version) +
                                               " of the format, and this csidh-load reads version " +
                                               std::to_string(kVersion)};
    }
    auto results = document.get<Results>();
    if (results.main_stage >= results.stages.size()) return not_results("the main stage is missing");
    return results;
  } catch (const json::parse_error& error) {
    return not_results("the JSON breaks at byte " + std::to_string(error.byte));
  } catch (const json::exception& error) {
    return not_results(error.what());
  }
}

}  // namespace csidh::load
