csidh_library(csidh_client
  SOURCES connection.cpp envelope.cpp replies.cpp requests.cpp waiting_channel.cpp
  USES csidh_net csidh_proto)
# protobuf-c initialises a oneof with too few braces for clang.
set_source_files_properties(requests.cpp PROPERTIES COMPILE_OPTIONS -Wno-missing-braces)
