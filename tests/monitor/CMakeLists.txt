csidh_tests(monitor_tests SOURCES listener_test.cpp USES csidh_monitor)
