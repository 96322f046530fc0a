#include "tools/load/report.h"

#include <fmt/core.h>

#include "embedded/chart_js.h"
#include "embedded/report_css.h"
#include "embedded/report_html.h"
#include "embedded/report_js.h"
#include "lib/base/joined.h"
#include "tools/load/results_json.h"

namespace csidh::load {

std::string make_report(std::span<const Results> runs, double target_rate) {
  const std::string list = joined(runs, ",", encode_results);
  // One pass, so that nothing in the results can be taken for a place to fill.
  return fmt::format(fmt::runtime(embedded::report_html()), fmt::arg("style", embedded::report_css()),
                     fmt::arg("target_rate", target_rate), fmt::arg("runs", list),
                     fmt::arg("chart_js", embedded::chart_js()), fmt::arg("script", embedded::report_js()));
}

}  // namespace csidh::load
