find_package(CLI11 REQUIRED)

csidh_library(csidh_cli SOURCES command_line.cpp USES csidh_base)
target_link_libraries(csidh_cli PRIVATE CLI11::CLI11)
# It runs once, and optimising CLI11 would double the time that it takes to compile.
target_compile_options(csidh_cli PRIVATE -O0)
