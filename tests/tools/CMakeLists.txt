csidh_tests(tools_tests SOURCES figures_test.cpp flight_test.cpp USES csidh_load_core)
