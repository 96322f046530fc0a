# It is preloaded, so it must not need a sanitizer's runtime.
add_library(faults MODULE support/faults.cpp)
csidh_configure(faults)
target_compile_options(faults PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE -ftls-model=initial-exec)
set_target_properties(faults PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
