pkg_check_modules(protobuf_c REQUIRED IMPORTED_TARGET GLOBAL libprotobuf-c)
find_program(PROTOC protoc REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated/proto)
file(MAKE_DIRECTORY ${generated})

# Generates C from each schema, to be included as "csidh/v1/key_exchange.pb-c.h", and lists the sources in `result`.
function(generate_messages result)
  foreach(schema IN LISTS ARGN)
    add_custom_command(
      OUTPUT ${generated}/${schema}.pb-c.c ${generated}/${schema}.pb-c.h
      COMMAND ${PROTOC} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=${generated} ${schema}.proto
      DEPENDS ${schema}.proto)
    list(APPEND sources ${generated}/${schema}.pb-c.c)
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

generate_messages(our_sources csidh/v1/key_exchange csidh/v1/native)
csidh_library(csidh_proto SOURCES message.cpp untrusted.cpp ${our_sources} USES csidh_base PkgConfig::protobuf_c)
target_include_directories(csidh_proto SYSTEM PUBLIC ${generated})

# What the reflection service hands out.
set(served csidh/v1/key_exchange grpc/health/v1/health grpc/reflection/v1/reflection grpc/reflection/v1alpha/reflection)
list(TRANSFORM served APPEND .proto)
set(CSIDH_SERVED_SCHEMA ${generated}/served_schema.pb CACHE INTERNAL "")
add_custom_command(
  OUTPUT ${CSIDH_SERVED_SCHEMA}
  COMMAND ${PROTOC} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --include_source_info
          --descriptor_set_out=${CSIDH_SERVED_SCHEMA} ${served}
  DEPENDS ${served})

generate_messages(grpc_sources grpc/health/v1/health grpc/reflection/v1/reflection grpc/outline)
csidh_library(csidh_proto_grpc SOURCES ${grpc_sources} ${CSIDH_SERVED_SCHEMA} USES csidh_proto)
