csidh_tests(libcsidh_tests
  SOURCES api_test.cpp client_test.cpp private_key_test.cpp
  USES csidh::csidh csidh_counting_new csidh_fake_daemon csidh_groupaction Threads::Threads)
