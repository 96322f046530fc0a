#include "tools/load/output.h"

#include <fmt/core.h>
#include <unistd.h>

#include <iostream>

#include "tools/load/sweep.h"

namespace csidh::load {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

/// The percentiles that the stage has enough requests for.
std::string latency_text(const Stage& stage) {
  const Latency& latency = stage.latency_ms;
  if (latency.max == 0) return "not measured";
  std::string text = fmt::format("p50 {:.1f} ms, ", latency.p50);
  if (stage.completed >= kRequestsForP99 / 10) text += fmt::format("p90 {:.1f} ms, ", latency.p90);
  if (stage.completed >= kRequestsForP99) text += fmt::format("p99 {:.1f} ms, ", latency.p99);
  return text + fmt::format("max {:.1f} ms", latency.max);
}

std::string counts_text(const auto& counts) {
  return fmt::format("{} completed, {} failed, {} checked, {} wrong", counts.completed, counts.failed, counts.checked,
                     counts.wrong);
}

std::string_view verdict(const Stage& stage, double p99_ms) {
  if (!is_within(stage, p99_ms)) return "beyond the bound";
  return stage.completed >= kRequestsForP99 ? "within the bound" : "too few to tell";
}

bool on_terminal() { return isatty(STDERR_FILENO) == 1; }

}  // namespace

Generator::Progress live_progress(const Settings& settings) {
  if (!on_terminal()) return {};
  return [duration = settings.duration_seconds](const Stage& stage, std::size_t in_flight) {
    // Short enough not to wrap, which would leave old lines behind.
    std::cerr << fmt::format("{}{:.1f}/{:g} s  {} done  {} failed  {} in flight  {:.1f}/s  p50 {:.0f} ms", kClearLine,
                             stage.seconds, duration, stage.completed, stage.failed, in_flight, stage.per_second,
                             stage.latency_ms.p50);
  };
}

void clear_progress() {
  if (on_terminal()) std::cerr << kClearLine;
}

void show_sweep_stage(const Stage& stage, double p99_ms) {
  std::cerr << fmt::format("offered {:.1f}/s: {:.1f}/s answered, {} failed, {}: {}\n", *stage.rate, stage.per_second,
                           stage.failed, latency_text(stage), verdict(stage, p99_ms));
}

std::string summary(const Results& results) {
  const Stage& main = results.stages.at(results.main_stage);
  std::string text = fmt::format("{}, against {}\n", results.label, results.settings.address);
  const auto line = [&](std::string_view name, const std::string& value) {
    text += fmt::format("  {:<11}{}\n", name, value);
  };
  if (results.highest_rate) {
    line("sweep", fmt::format("{:.1f} a second is the highest rate with p99 within {:g} ms", *results.highest_rate,
                              *results.settings.p99_ms));
  }
  line("rate", fmt::format("{:.1f} a second over {:.1f} s", results.per_second, main.seconds));
  line("latency", latency_text(main));
  line("requests", counts_text(main));
  if (results.stages.size() > 1) line("all stages", counts_text(results));
  if (results.settings.reuse_share)
    line("method", "a reused key share, timed to the server's flight; one in sixteen finished");
  if (const auto& daemon = main.daemon) {
    const std::string lanes =
        daemon->lanes_filled ? fmt::format(" ({:.1f} of 8 lanes filled)", *daemon->lanes_filled) : "";
    line("actions", fmt::format("{} batched{}, {} singly", daemon->batched_actions, lanes, daemon->single_actions));
    if (daemon->per_core_second)
      line("per core", fmt::format("{:.1f} for each second that a worker was busy", *daemon->per_core_second));
  }
  const Sizing& sizing = results.sizing;
  if (sizing.cores) {
    const std::string within =
        results.settings.p99_ms ? fmt::format("p99 within {:g} ms and ", *results.settings.p99_ms) : "";
    line("cores", fmt::format("{} for {:.10g} a second, with {}the workers at most {:.0f} % busy", *sizing.cores,
                              sizing.target_rate, within, 100 * sizing.utilisation));
  }
  if (!sizing.note.empty()) line(sizing.cores ? "" : "cores", (sizing.cores ? "" : "no figure. ") + sizing.note);
  for (const ErrorCount& error : main.errors)
    line("error", fmt::format("{} of {}: {}", error.count, error.kind, error.example));
  return text;
}

}  // namespace csidh::load
