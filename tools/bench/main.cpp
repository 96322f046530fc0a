// csidh-bench: chooses what to measure, and prints it as text or JSON.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "lib/cli/command_line.h"
#include "tools/bench/measurements.h"

namespace csidh::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::pair<const char*, Path> kPaths[] = {{"batched", Path::batched}, {"single", Path::single}};
constexpr std::pair<const char*, Method> kMethods[] = {
    {"combined", Method::combined}, {"extra-dummy", Method::extra_dummy}, {"extra-infinity", Method::extra_infinity}};

struct Options {
  std::vector<std::string> suites, parts, paths, methods;
  std::string backend = "auto";
  double seconds = 0.5;
  unsigned jobs = kLanes;
  bool json = false;
};

/// An empty list chooses everything.
bool chooses(const std::vector<std::string>& list, std::string_view name) {
  return list.empty() || std::ranges::find(list, name) != list.end();
}

class Run {
 public:
  Run(const Options& options, const Engine& engine) : options_(options), engine_(engine) {
    for (const auto& path : kPaths) {
      if (chooses(options.paths, path.first) && (path.second == Path::single || engine.batches()))
        paths_.push_back(path);
    }
  }

  Status all() {
    say("backend %s\n", std::string(engine_.backend()).c_str());
    Json report{{"backend", engine_.backend()}, {"fields", Json::array()}, {"suites", Json::array()}};
    const Field* last_field = nullptr;
    for (const Suite& suite : suites()) {
      if (!chooses(options_.suites, suite.name)) continue;
      if (std::exchange(last_field, suite.field) != suite.field && chooses(options_.parts, "field")) {
        report["fields"].push_back(field_operations(*suite.field));
      }
      say("\n%s\n", std::string(suite.name).c_str());
      Json entry{{"suite", suite.name}};
      for (const auto& [name, path] : paths_) {
        if (auto measured = measure(suite, name, path, entry[name]); !measured) return measured;
      }
      report["suites"].push_back(entry);
    }
    if (options_.json) std::puts(report.dump(2).c_str());
    if (!leaked_) return Ok{};
    return Error{Reason::timing_differs, "the lightest key takes a different time from random keys"};
  }

 private:
  void say(const char* format, auto... values) const {
    if (options_.json) return;
    std::printf(format, values...);
    std::fflush(stdout);
  }

  [[nodiscard]] Json field_operations(const Field& field) const {
    say("\n%s, in ns for each lane\n", std::string(field.name).c_str());
    Json entry{{"field", field.name}};
    for (const auto& [name, path] : paths_) {
      const FieldTimes ns = time_field(engine_.backend_for(field).on(path, field), field, options_.seconds);
      const std::string arithmetic(engine_.arithmetic(field, path));
      say("  %-8s %-9s multiply %.1f, square %.1f, product in a sum of 8 %.1f, add and subtract %.1f\n", name,
          arithmetic.c_str(), ns.multiply, ns.square, ns.product_in_sum, ns.add_and_subtract);
      entry[name] = {{"backend", arithmetic},
                     {"multiply_ns", ns.multiply},
                     {"square_ns", ns.square},
                     {"product_in_sum_ns", ns.product_in_sum},
                     {"add_and_subtract_ns", ns.add_and_subtract}};
    }
    return entry;
  }

  Status measure(const Suite& suite, const char* path_name, Path path, Json& entry) {
    if (chooses(options_.parts, "derive")) {
      if (auto timed = time_derives(suite, path_name, path, kMethods[0], entry); !timed) return timed;
    }
    for (const auto& method : kMethods) {
      if (path == Path::single || !chooses(options_.parts, "methods") || !chooses(options_.methods, method.first))
        continue;
      if (auto timed = time_derives(suite, path_name, path, method, entry["methods"][method.first]); !timed)
        return timed;
    }
    if (chooses(options_.parts, "counts")) {
      if (auto counted = count(suite, path_name, path, entry["operations"]); !counted) return counted;
    }
    const bool asked_for_timing = !options_.parts.empty() && chooses(options_.parts, "timing");
    return asked_for_timing ? compare_timing(suite, path_name, path, entry["timing"]) : Ok{};
  }

  Status time_derives(const Suite& suite, const char* path_name, Path path, std::pair<const char*, Method> method,
                      Json& entry) const {
    auto derives = Derives::create(engine_.backend_for(*suite.field), suite, path, method.second, options_.jobs);
    const auto seconds = derives ? derives->typical(options_.seconds) : derives.error();
    if (!seconds) return seconds.error();
    say("  %-8s %-14s %8.2f ms for each Derive, %.1f a second\n", path_name, path == Path::batched ? method.first : "",
        1000 * *seconds, 1 / *seconds);
    entry = {{"derives_per_second", 1 / *seconds}, {"ms_per_derive", 1000 * *seconds}};
    return Ok{};
  }

  Status count(const Suite& suite, const char* path_name, Path path, Json& entry) const {
    const auto counts = count_operations(engine_.backend_for(*suite.field), suite, path, options_.seconds);
    if (!counts) return counts.error();
    say("  %-8s %.0f multiplications in all: %.0f plain, %.0f squarings, %.0f products in %.0f sums; %.0f additions\n",
        path_name, counts->total(), counts->multiplications, counts->squarings, counts->products_in_sums, counts->sums,
        counts->additions);
    entry = {{"total", counts->total()},       {"multiplications", counts->multiplications},
             {"squarings", counts->squarings}, {"products_in_sums", counts->products_in_sums},
             {"sums", counts->sums},           {"additions", counts->additions}};
    return counts->ifma_instructions > 0 ? compare_with_issue_rate(suite, path_name, path, *counts, entry) : Ok{};
  }

  Status compare_with_issue_rate(const Suite& suite, const char* path_name, Path path, const Counts& counts,
                                 Json& entry) const {
    auto derives = Derives::create(engine_.backend_for(*suite.field), suite, path);
    const auto seconds = derives ? derives->typical(options_.seconds) : derives.error();
    if (!seconds) return seconds.error();
    const double peak = ifma_issue_rate(), share = counts.ifma_instructions / *seconds / peak;
    say("  %-8s %.1f million IFMA instructions, at %.0f %% of the %.2f a nanosecond that this core can issue\n",
        path_name, counts.ifma_instructions / 1e6, 100 * share, peak / 1e9);
    entry["ifma"] = {{"instructions", counts.ifma_instructions}, {"issue_rate_per_second", peak}, {"share", share}};
    return Ok{};
  }

  Status compare_timing(const Suite& suite, const char* path_name, Path path, Json& entry) {
    const auto test = test_timing(engine_.backend_for(*suite.field), suite, path, options_.seconds);
    if (!test) return test.error();
    say("  %-8s lightest key against random keys: t = %.2f in %zu samples; %+.2f %%, where %.2f %% would show\n",
        path_name, test->t, test->samples, 100 * test->difference, 100 * test->resolution);
    entry = {
        {"samples", test->samples}, {"t", test->t}, {"difference", test->difference}, {"resolution", test->resolution}};
    leaked_ = leaked_ || std::abs(test->t) > kLeakThreshold;
    return Ok{};
  }

  const Options& options_;
  const Engine& engine_;
  std::vector<std::pair<const char*, Path>> paths_;
  bool leaked_ = false;
};

int run(int argc, char** argv) {
  std::vector<std::string_view> suite_names;
  for (const Suite& suite : suites()) suite_names.push_back(suite.name);
  Options options;
  const CommandLine command("csidh-bench",
                            "Measures the field arithmetic and the group action on one core. Times are medians.");
  command.option("--suite", options.suites, "Only this suite; may be repeated").one_of(suite_names);
  command.option("--backend", options.backend, "The arithmetic").one_of(Engine::backend_names());
  command.option("--only", options.parts, "Only this part; may be repeated. The timing test runs only when named")
      .one_of({"field", "derive", "methods", "counts", "timing"});
  command.option("--path", options.paths, "Only this path").one_of({"batched", "single"});
  command.option("--method", options.methods, "Only this one of the batching methods")
      .one_of({kMethods[0].first, kMethods[1].first, kMethods[2].first});
  command.option("--jobs", options.jobs, 1, kLanes, "How many jobs a timed batch has");
  command.option("--seconds", options.seconds, 0.001, 86400, "How long each measurement runs, at least");
  command.flag("--json", options.json, "Print JSON");
  if (const auto exit_code = command.parse(argc, argv)) return *exit_code;

  const auto engine = Engine::create(options.backend);
  if (!engine) return command.fail(engine.error());
  if (!engine->batches() && !chooses(options.paths, "single")) {
    return command.fail(
        {Code::failed_precondition, "the backend " + std::string(engine->backend()) + " has no batched path"});
  }
  const Status status = Run(options, *engine).all();
  return status ? kExitSuccess : command.fail(status.error());
}

}  // namespace
}  // namespace csidh::bench

int main(int argc, char** argv) { return csidh::bench::run(argc, argv); }
