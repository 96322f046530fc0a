find_package(nlohmann_json REQUIRED)

csidh_program(csidh-bench
  SOURCES counts.cpp derives.cpp field_operations.cpp main.cpp timing_test.cpp
  USES csidh_cli csidh_fp_issue_rate csidh_groupaction nlohmann_json::nlohmann_json)
