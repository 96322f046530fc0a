# csidh_field_library(name SOURCES files...): field code, which is optimised in every kind of build. That also inlines
# all shared helpers, so that no copy of one with a wider instruction set can replace the baseline's at link time.
function(csidh_field_library name)
  csidh_library(${name} ${ARGN} USES csidh_base)
  target_compile_options(${name} PRIVATE -O2 -fno-stack-protector -fno-tree-vectorize -fno-builtin -Wno-psabi)
  if(NOT CSIDH_SANITIZE_FIELDS)
    target_compile_options(${name} PRIVATE -fno-sanitize=all -U_GLIBCXX_ASSERTIONS)
  endif()
endfunction()

csidh_field_library(csidh_fp SOURCES legendre.cpp plain_words.cpp)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_sources(csidh_fp PRIVATE mulx_words.cpp)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  target_sources(csidh_fp PRIVATE armv8_words.cpp)
endif()
