find_package(nlohmann_json REQUIRED)
find_package(fmt REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

# What needs no I/O or clock, so that tests can drive it.
csidh_library(csidh_load_core
  SOURCES arrivals.cpp findings.cpp flight.cpp histogram.cpp recorder.cpp sizing.cpp sweep.cpp
  USES csidh_base fmt::fmt)

csidh_program(csidh-load
  SOURCES call_driver.cpp daemon_watch.cpp generator.cpp handshake_crew.cpp handshake_driver.cpp machine.cpp main.cpp
          options.cpp output.cpp report.cpp results_json.cpp run.cpp workload.cpp
  USES csidh_groupaction csidh_load_core csidh_remote nlohmann_json::nlohmann_json Threads::Threads)
# It runs once, after the load, and takes twice as long to compile with optimisation.
set_source_files_properties(results_json.cpp PROPERTIES COMPILE_OPTIONS -O0)

csidh_embed(csidh-load chart_js ${CSIDH_CHART_JS})
csidh_embed(csidh-load report_html page/report.html)
csidh_embed(csidh-load report_css page/report.css)
csidh_embed(csidh-load report_js page/report.js)
