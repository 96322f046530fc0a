include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)

csidh_library(csidh_service
  SOURCES cores.cpp dispatcher.cpp key_pool.cpp keyring.cpp ledger.cpp locked_bytes.cpp metrics.cpp
          metrics_listener.cpp order.cpp pages.cpp responses.cpp self_test.cpp service.cpp thread.cpp work.cpp
  USES csidh_batcher csidh_groupaction csidh_net csidh_proto Threads::Threads)
target_link_libraries(csidh_service PRIVATE PkgConfig::httplib PkgConfig::prometheus)

csidh_embed(csidh_service dashboard_html dashboard/index.html)
csidh_embed(csidh_service dashboard_css dashboard/dashboard.css)
csidh_embed(csidh_service dashboard_js dashboard/dashboard.js)
csidh_embed(csidh_service dashboard_samples_js dashboard/samples.js)
csidh_embed(csidh_service chart_js ${CSIDH_CHART_JS})
