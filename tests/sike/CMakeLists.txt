# These need no real arithmetic, which is slow to build. tests/e2e/test_sike.py checks the answers.
csidh_tests(sike_tests SOURCES schedule_test.cpp weights_test.cpp USES sike)

if(TARGET sike_karatsuba)
  csidh_tests(sike_karatsuba_tests SOURCES karatsuba_test.cpp USES sike_karatsuba)
endif()
