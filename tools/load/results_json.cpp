#include "tools/load/results_json.h"

#include <cmath>
#include <nlohmann/json.hpp>

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
};

namespace csidh::load {
namespace {

using nlohmann::json;

/// Files of the first release lack these fields.
constexpr auto kAddedLater = std::to_array<std::string_view>({"passed", "requests", "sizing"});

void expect(bool good, const std::string& path, const char* what) {
  if (!good) throw std::invalid_argument("the field " + path + " " + what);
}

// Each reads a value, or throws with its `path`. The library's own conversions name no field, and take -1 for a count.

void read(const json& in, const std::string& path, std::string& out) {
  expect(in.is_string(), path, "must be text");
  in.get_to(out);
}

void read(const json& in, const std::string& path, bool& out) {
  expect(in.is_boolean(), path, "must be true or false");
  in.get_to(out);
}

void read(const json& in, const std::string& path, double& out) {
  expect(in.is_number(), path, "must be a number");
  in.get_to(out);
}

template <std::unsigned_integral Count>
void read(const json& in, const std::string& path, Count& out) {
  const double number = in.is_number() ? in.get<double>() : -1;
  const bool fits = number >= 0 && number < std::ldexp(1, std::numeric_limits<Count>::digits);
  expect(fits && number == std::floor(number), path, "must be a count");
  in.get_to(out);
}

template <class T>
void read(const json& in, const std::string& path, std::optional<T>& out) {
  if (!in.is_null()) read(in, path, out.emplace());
}

template <class T>
void read(const json& in, const std::string& path, std::vector<T>& out) {
  expect(in.is_array(), path, "must be a list");
  for (const json& element : in) {
    const std::string place = path + "[" + std::to_string(out.size()) + "]";
    read(element, place, out.emplace_back());
  }
}

template <class T>
void read_field(const json& in, const std::string& path, const std::string& name, T& out) {
  expect(in.is_object(), path, "must be an object");
  const std::string place = path.empty() ? name : path + "." + name;
  expect(in.contains(name) || std::ranges::count(kAddedLater, name) > 0, place, "is missing");
  if (in.contains(name)) read(in[name], place, out);
}

}  // namespace

#define CSIDH_WRITE_FIELD(name) out[#name] = value.name;
#define CSIDH_READ_FIELD(name) read_field(in, path, #name, value.name);
#define CSIDH_FIELDS(Type, ...)                                                                             \
  static void to_json(json& out, const Type& value) { NLOHMANN_JSON_PASTE(CSIDH_WRITE_FIELD, __VA_ARGS__) } \
  static void read(const json& in, const std::string& path, Type& value) {                                  \
    NLOHMANN_JSON_PASTE(CSIDH_READ_FIELD, __VA_ARGS__)                                                      \
  }

// NOLINTBEGIN(misc-use-anonymous-namespace): they are found through the namespace of their argument.
CSIDH_FIELDS(Latency, mean, p50, p90, p99, p999, max)
CSIDH_FIELDS(Interval, seconds, per_second, failed_per_second, latency_ms)
CSIDH_FIELDS(ErrorCount, kind, count, example)
CSIDH_FIELDS(DaemonInterval, seconds, lanes_filled, queue_depth)
CSIDH_FIELDS(DaemonWork, batched_actions, single_actions, batches, encapsulations, pool_hits, pool_misses, busy_seconds,
             requests, lanes_filled, per_core_second, timeline)
CSIDH_FIELDS(GeneratorHealth, busy, held_back, late_p99_ms)
CSIDH_FIELDS(Stage, rate, concurrency, seconds, completed, failed, unfinished, checked, wrong, passed, per_second,
             latency_ms, errors, timeline, generator, daemon)
CSIDH_FIELDS(Settings, address, protocol, op, suite, group, arrivals, reuse_share, mutual_tls, duration_seconds,
             connections, timeout_ms, p99_ms)
CSIDH_FIELDS(Machine, host, processor, system, cores)
CSIDH_FIELDS(Daemon, version, backend, io, workers)
CSIDH_FIELDS(Sizing, target_rate, utilisation, stage, per_core_second, held_per_worker, cores, note)
CSIDH_FIELDS(Results, tool_version, label, started_at, interrupted, settings, machine, daemon, stages, completed,
             failed, checked, wrong, main_stage, per_second, latency_ms, highest_rate, sizing, warnings)
// NOLINTEND(misc-use-anonymous-namespace)

namespace {

constexpr const char* kFormat = "csidh-load";

/// Fields may be added without a new version.
constexpr unsigned kVersion = 1;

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
    unsigned version = 0;
    read_field(document, "", "version", version);
    if (version != kVersion) {
      return Error{Code::invalid_argument, "these results are in version " + std::to_string(version) +
                                               " of the format, and this csidh-load reads version " +
                                               std::to_string(kVersion)};
    }
    Results results;
    read(document, "", results);
    if (results.main_stage >= results.stages.size()) return not_results("the main stage is missing");
    return results;
  } catch (const json::parse_error& error) {
    return not_results("the JSON breaks at byte " + std::to_string(error.byte));
  } catch (const json::exception& error) {
    return not_results(error.what());
  } catch (const std::invalid_argument& error) {
    return not_results(error.what());
  }
}

}  // namespace csidh::load
