// sike-bench: chooses what to run, and prints the figures as text or JSON.
#include <nlohmann/json.hpp>

#include "lib/cli/command_line.h"
#include "research/sike/backends.h"
#include "research/sike/benchmark.h"
#include "research/sike/lines.h"

namespace csidh::sike {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kBatch = 8;
constexpr std::array<std::string_view, 3> kWayNames{"in-turn", "lanes", "threads"};  // As in TwoIsogenies.

struct Options {
  std::string size, backend = "auto", path, two_isogenies = "auto";
  unsigned threads = 1;
  double seconds = 0.5;
  bool model = false, json = false, generate = false, encapsulate = false, decapsulate = false;

  [[nodiscard]] std::optional<TwoIsogenies> way() const {
    if (two_isogenies == "auto") return {};
    return static_cast<TwoIsogenies>(std::ranges::find(kWayNames, two_isogenies) - kWayNames.begin());
  }
};

/// One size on one path.
struct Case {
  const Parameters* parameters;
  const char* path;
  Machine machine;
};

Error lacks(const Backend& backend, const std::string& what) {
  return {Code::failed_precondition, "the backend " + std::string(backend.name) + " " + what};
}

/// Those that the options allow, and the backend has.
Result<std::vector<Case>> cases_of(const Options& options, const Backend& backend) {
  if (!backend.supported) return lacks(backend, "needs " + std::string(backend.needs) + ", which this processor lacks");
  const bool has_lanes = backend.batched != nullptr, wants_lanes = options.way() == TwoIsogenies::lanes;
  if (!has_lanes && options.path == "batched") return lacks(backend, "has no batched path");
  if (!has_lanes && wants_lanes) return lacks(backend, "has no lanes");

  std::vector<Case> cases;
  for (const Parameters& each : parameter_sets()) {
    const fp::Arithmetic* single = backend.single(1, each);
    if ((!options.size.empty() && options.size != each.name) || single == nullptr) continue;
    if (has_lanes && options.path != "single" && !wants_lanes) {
      cases.push_back({&each, "batched", {backend.batched(kBatch, each), nullptr, options.threads, backend.clock()}});
    }
    if (options.path != "batched") {
      const fp::Arithmetic* two_lanes = has_lanes ? backend.batched(2, each) : nullptr;
      cases.push_back({&each, "single", {single, two_lanes, options.threads, backend.clock()}});
    }
  }
  if (cases.empty()) return lacks(backend, "has no arithmetic for " + options.size);
  return cases;
}

Json json_of(const OperationCosts& costs, std::size_t jobs = 1) {
  const auto each = [&](double cost) { return cost / static_cast<double>(jobs); };
  return {{"generate", each(costs.generate)},
          {"encapsulate", each(costs.encapsulate)},
          {"decapsulate", each(costs.decapsulate)}};
}

Result<Json> measure(const Options& options, const Case& chosen) {
  Kem kem(*chosen.parameters, chosen.machine, options.way());
  const auto costs = measure_operations(kem, *chosen.parameters, chosen.machine.clock, options.seconds);
  if (!costs) return costs.error();
  const ProductCosts products = measure_products(*chosen.parameters, chosen.machine);
  Json entry{{"size", chosen.parameters->name},
             {"path", chosen.path},
             {"two_isogenies", kWayNames[static_cast<std::size_t>(kem.two_isogenies())]},
             {"measured", json_of(*costs)},
             {"fp2", {{"multiply", products.multiply}, {"square", products.square}}},
             {"modelled", Json::object()}};
  for (std::size_t threads = 1; options.model && threads <= kMaxThreads; ++threads) {
    entry["modelled"][std::to_string(threads)] = json_of(kem.modelled_costs(threads), kem.lanes());
  }
  return entry;
}

std::string text_of(const Json& entry) {
  const auto row = [](const std::string& title, const Json& figures) {
    std::array<char, 200> text{};
    int size = std::snprintf(text.data(), text.size(), "  %-22s", title.c_str());
    for (const auto& [name, figure] : figures.items()) {
      size += std::snprintf(&text.at(size), text.size() - size, "  %s %9.0f", name.c_str(), figure.get<double>());
    }
    return std::string(text.data()) + "\n";
  };
  std::string text = "\n" + entry.value("size", "") + " " + entry.value("path", "") +
                     ", two isogenies: " + entry.value("two_isogenies", "") + "\n";
  text += row("product of F_p^2", entry["fp2"]) + row("measured", entry["measured"]);
  for (const auto& [threads, costs] : entry["modelled"].items()) text += row("modelled, threads: " + threads, costs);
  return text;
}

Status benchmark(const Options& options, const Backend& backend, std::span<const Case> cases) {
  const std::string unit = backend.counts_instructions ? "IFMA instructions" : "nanoseconds";
  Json report{{"backend", backend.name}, {"threads", options.threads}, {"unit", unit}, {"results", Json::array()}};
  std::string text = "backend " + std::string(backend.name) + ", threads: " + std::to_string(options.threads) + ", " +
                     unit + " for each job\n";
  for (const Case& each : cases) {
    const auto entry = measure(options, each);
    if (!entry) return entry.error();
    report["results"].push_back(*entry);
    if (options.json) continue;
    if (Status written = write_out(std::exchange(text, {}) + text_of(*entry), stdout); !written) return written;
  }
  return options.json ? write_out(report.dump(2) + "\n", stdout) : Ok{};
}

void declare(const CommandLine& command, Options& options) {
  std::vector<std::string_view> sizes, backend_names{"auto"}, ways{"auto"};
  for (const Parameters& each : parameter_sets()) sizes.push_back(each.name);
  for (const Backend& each : backends()) backend_names.push_back(each.name);
  ways.insert(ways.end(), kWayNames.begin(), kWayNames.end());
  command.option("--size", options.size, "Only this size. Lines of hex are for p434 without it").one_of(sizes);
  command.option("--backend", options.backend, "The arithmetic. With emulated, the figures count IFMA instructions")
      .one_of(backend_names);
  command.option("--path", options.path, "Only eight jobs in lanes, or only a lone job").one_of({"batched", "single"});
  command.option("--threads", options.threads, 1, kMaxThreads, "How many threads share each operation");
  command.option("--two-isogenies", options.two_isogenies, "How an encapsulation runs them").one_of(ways);
  command.option("--seconds", options.seconds, 0.001, 3600, "How long each size and path runs, at least");
  command.flag("--model", options.model, "Add what the schedules would cost on one to four threads");
  command.flag("--json", options.json, "Print the figures as JSON");
  const Option generate = command.flag("--generate", options.generate, "Read lines of SEED in hex, and print each SK");
  const Option encapsulate =
      command.flag("--encapsulate", options.encapsulate, "Read lines of PK MESSAGE in hex, and print each CT SECRET");
  command.flag("--decapsulate", options.decapsulate, "Read lines of SK CT in hex, and print each SECRET")
      .excludes(generate)
      .excludes(encapsulate.excludes(generate));
}

int run(int argc, char** argv) {
  Options options;
  const CommandLine command(
      "sike-bench",
      "SIKE is broken: since 2022 anyone can recover its keys. Never use it to protect anything.\n"
      "This program only measures csidhd's field arithmetic on it. Times are medians.");
  declare(command, options);
  if (const auto exit_code = command.parse(argc, argv)) return *exit_code;

  const Backend& backend = *std::ranges::find_if(backends(), [&](const Backend& each) {
    return options.backend == "auto" ? each.supported : each.name == options.backend;
  });
  const bool reads_lines = options.generate || options.encapsulate || options.decapsulate;
  if (options.way() == TwoIsogenies::threads && options.threads == 1) {
    return command.wrong_usage("--two-isogenies threads needs --threads of 2 or more");
  }
  if (options.way() == TwoIsogenies::lanes && options.path == "batched") {
    return command.wrong_usage("--two-isogenies lanes needs the single path, since a batch leaves no lane free");
  }
  if (backend.counts_instructions && options.threads > 1 && !reads_lines) {
    return command.wrong_usage("instructions are counted on one thread only; --model gives the cost on more");
  }
  if (reads_lines && options.size.empty()) options.size = parameter_sets().front().name;
  const auto cases = cases_of(options, backend);
  if (!cases) return command.fail(cases.error());

  const Case& first = cases->front();
  Kem kem(*first.parameters, first.machine, options.way());
  const Operation operation = options.generate      ? Operation::generate
                              : options.encapsulate ? Operation::encapsulate
                                                    : Operation::decapsulate;
  const Status status = reads_lines ? answer_lines(kem, *first.parameters, operation, stdin, stdout)
                                    : benchmark(options, backend, *cases);
  return status ? kExitSuccess : command.fail(status.error());
}

}  // namespace
}  // namespace csidh::sike

int main(int argc, char** argv) { return csidh::sike::run(argc, argv); }
