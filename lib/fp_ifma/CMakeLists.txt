# The other source files are compiled for each list of primes, by cmake/arithmetic.cmake.
csidh_field_library(csidh_fp_issue_rate SOURCES issue_rate.cpp)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_sources(csidh_fp_issue_rate PRIVATE burst.cpp)
  set_property(SOURCE burst.cpp PROPERTY COMPILE_OPTIONS ${CSIDH_IFMA_FLAGS})
endif()
