# The flags that all of our code is built with, and the two ways to declare a target.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

if(CSIDH_SANITIZE)
  add_compile_options(-fsanitize=${CSIDH_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${CSIDH_SANITIZE})
  add_compile_definitions(CSIDH_SANITIZED)
endif()
if(CSIDH_SANITIZE STREQUAL "memory")
  add_compile_options(-fno-sanitize-memory-param-retval)  # Passing a secret to a function is no leak.
endif()
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack)

if(NOT PROJECT_IS_TOP_LEVEL)
  add_compile_options(-O2)  # Whatever the other project's build type, since constant time is checked at this level.
endif()

function(csidh_configure target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  # GCC 12 reports overlapping copies in std::string's operator+ that cannot happen (its bug 105329).
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow $<$<BOOL:${CSIDH_WERROR}>:-Werror>
                         -Wno-missing-field-initializers -fstack-protector-strong
                         $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
endfunction()

# csidh_library(name SOURCES files... [USES targets...]): a folder's static library.
function(csidh_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC ${arg_USES})
  csidh_configure(${name})
endfunction()

# csidh_program(name SOURCES files... [USES targets...]): an installed program in bin/.
function(csidh_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_USES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  csidh_configure(${name})
  add_dependencies(programs ${name})
  install(TARGETS ${name})
endfunction()
