csidh_tests(transport_tests
  SOURCES connection_test.cpp link_test.cpp listener_test.cpp
  USES csidh_transport csidh_counting_new)
