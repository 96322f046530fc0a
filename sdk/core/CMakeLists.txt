csidh_library(csidh_sdk SOURCES in_process.cpp own_stack.cpp shared_batches.cpp USES csidh_groupaction csidh_net)
if(NOT CSIDH_ENGINE_ONLY)
  target_sources(csidh_sdk PRIVATE channel.cpp connection.cpp envelope.cpp kept_connections.cpp replies.cpp
                 requests.cpp through_daemon.cpp)
  target_link_libraries(csidh_sdk PUBLIC csidh_proto)
endif()
# protobuf-c initialises a oneof with too few braces for clang.
set_source_files_properties(requests.cpp PROPERTIES COMPILE_OPTIONS -Wno-missing-braces)

# For code that runs in another program's process. An object, so that the linker takes it before lib/base's.
add_library(csidh_throwing_invariant OBJECT throwing_invariant.cpp)
csidh_configure(csidh_throwing_invariant)
