cmake_minimum_required(VERSION 3.22)
project(Residua VERSION 0.1.0 LANGUAGES CXX)

option(RESIDUA_WERROR "Treat compiler warnings as errors" OFF)
option(RESIDUA_CUDA "Build the CUDA backend if nvcc is found" ON)
option(RESIDUA_FUZZ "Build the engine and its fuzzers, and nothing else" OFF)
option(RESIDUA_SEPARATE_TESTS "Give each test class a program of its own" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# moc reads only sources, and need not wait for the libraries below to be built.
set(CMAKE_AUTOGEN_ORIGIN_DEPENDS OFF)

find_program(CCACHE ccache)
if(CCACHE)
  # These settings let ccache work with precompiled headers, and spare it a run of the preprocessor.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_DEPEND=1
      CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  # GCC 12 warns, wrongly, about adding a literal to a std::string and copying a std::stop_token.
  list(APPEND warnings -Wno-restrict -Wno-use-after-free)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # The first is part of GCC's -Wshadow. Clang finds deprecations inside libstdc++ 12 itself.
  list(APPEND warnings -Wshadow-field-in-constructor -Wno-deprecated-declarations)
endif()
if(RESIDUA_WERROR)
  list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
# The CUDA module and its check use parts of the engine, and must not need the rest's libraries.
add_link_options(LINKER:--as-needed)
include_directories(${PROJECT_SOURCE_DIR})

find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(CURL REQUIRED)
find_package(ZLIB REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
pkg_check_modules(Zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy>=1.0)
pkg_check_modules(Pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(Utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(Zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(Toml REQUIRED IMPORTED_TARGET tomlplusplus>=3)

include(cmake/precompiled.cmake)
add_subdirectory(engine)
if(RESIDUA_FUZZ)
  add_subdirectory(tests/fuzz)
  return()
endif()

find_package(Qt6 6.2 REQUIRED COMPONENTS Widgets Svg Network Test)
add_subdirectory(ui)
add_subdirectory(app)
add_subdirectory(packaging)
enable_testing()
add_subdirectory(tests)
