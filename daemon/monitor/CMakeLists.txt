include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)

csidh_library(csidh_monitor SOURCES metrics.cpp metrics_listener.cpp pages.cpp USES csidh_service)
target_link_libraries(csidh_monitor PRIVATE PkgConfig::prometheus)

csidh_embed(csidh_monitor dashboard_html dashboard/index.html)
csidh_embed(csidh_monitor dashboard_css dashboard/dashboard.css)
csidh_embed(csidh_monitor dashboard_js dashboard/dashboard.js)
csidh_embed(csidh_monitor dashboard_samples_js dashboard/samples.js)
csidh_embed(csidh_monitor chart_js ${CSIDH_CHART_JS})
