# Most of the time that a source takes to compile goes on the headers of libraries. Each header in
# cmake/precompiled is therefore compiled once, and shared by the targets that name it. They hold
# nothing of Residua's own, so that editing a header rebuilds only what includes it.

file(CONFIGURE OUTPUT empty.cpp CONTENT "")

# Compiles cmake/precompiled/NAME.h, with the flags of the libraries that follow.
function(add_precompiled_header name)
  add_library(${name}_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${name}_headers PRIVATE fmt::fmt nlohmann_json::nlohmann_json ${ARGN})
  target_precompile_headers(${name}_headers PRIVATE <cmake/precompiled/${name}.h>)
endfunction()

function(use_precompiled_header name)
  foreach(target ${ARGN})
    target_precompile_headers(${target} REUSE_FROM ${name}_headers)
  endforeach()
endfunction()

# Programs would otherwise get -fPIE, and could not share a header with the libraries.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fPIC>")

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # With a timestamp in it, ccache could never reuse the header, nor anything compiled with it.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:SHELL:-Xclang -fno-pch-timestamp>")
endif()
