# These need no real arithmetic, which is slow to build. tests/e2e/test_sike.py checks the answers.
csidh_tests(sike_tests SOURCES schedule_test.cpp weights_test.cpp USES sike)

if(TARGET sike_karatsuba)
  csidh_tests(sike_karatsuba_tests SOURCES karatsuba_test.cpp USES sike_karatsuba)
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_test(NAME sike_wide_instructions_stay_private
           COMMAND ${PROJECT_SOURCE_DIR}/tests/fp/check_symbols $<TARGET_FILE:sike_arithmetic>)
endif()
