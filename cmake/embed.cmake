# Builds files into a program.
#
# csidh_embed(target name file) generates the header "embedded/NAME.h" for `target`. It declares
# `std::string_view csidh::embedded::NAME()`, which gives the bytes that `file` held at build time.
include_guard(GLOBAL)

find_file(CSIDH_CHART_JS NAMES chart.umd.js chart.min.js PATHS /usr/share/javascript/chart.js /usr/share/nodejs/chart.js/dist
          DOC "Chart.js, version 3 or later, as one script" NO_CMAKE_FIND_ROOT_PATH REQUIRED)

function(csidh_embed target name file)
  cmake_path(ABSOLUTE_PATH file)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/${target}_files)
  file(CONFIGURE OUTPUT ${root}/embedded/${name}.h @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace csidh::embedded {
std::string_view @name@();
}
]])
  # The assembler reads the file, which is far quicker than compiling it as an array.
  file(CONFIGURE OUTPUT ${root}/${name}.cpp @ONLY CONTENT [[
#include "embedded/@name@.h"
asm(R"(.pushsection .rodata
csidh_@name@_begin: .incbin "@file@"
csidh_@name@_end:
.popsection)");
extern "C" __attribute__((visibility("hidden"))) const char csidh_@name@_begin[], csidh_@name@_end[];
std::string_view csidh::embedded::@name@() { return {csidh_@name@_begin, csidh_@name@_end}; }
]])
  target_sources(${target} PRIVATE ${root}/${name}.cpp)
  # A unity build would forget the dependency.
  set_source_files_properties(${root}/${name}.cpp PROPERTIES OBJECT_DEPENDS ${file} SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(${target} PRIVATE ${root})
endfunction()
