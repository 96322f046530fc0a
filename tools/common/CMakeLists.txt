find_package(CLI11 REQUIRED)

csidh_library(csidh_command_line SOURCES command_line.cpp USES csidh_base)
target_link_libraries(csidh_command_line PRIVATE CLI11::CLI11)
# It runs once, and optimising CLI11 would double the time that it takes to compile.
target_compile_options(csidh_command_line PRIVATE -O0)

csidh_library(csidh_remote
  SOURCES endpoint.cpp grpc_link.cpp provider.cpp tls_client.cpp
  USES csidh_client csidh_command_line csidh_grpc_client OpenSSL::SSL)
