# There are two kinds of test, each with its own program, helpers and precompiled header. An
# "engine" test needs nothing in ui/, and a "window" test may use all of it.

add_subdirectory(cuda)

if(RESIDUA_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC takes a grouped source for a header, whose classes may have no members of private types.
  add_compile_options(-Wno-subobject-linkage)
endif()

add_precompiled_header(engine_test Qt6::Test Qt6::Network)
add_precompiled_header(window_test Qt6::Test Qt6::Network Qt6::Widgets)

# The tests' own loops are short, so they are not worth the time that optimising them takes.
function(compile_as_test kind target)
  target_compile_options(${kind}_test_headers PRIVATE -O0)
  target_compile_options(${target} PRIVATE -O0)
  use_precompiled_header(${kind}_test ${target})
endfunction()

# A helper that needs ui/ has a name that starts with "window".
file(GLOB window_support CONFIGURE_DEPENDS support/window*.cpp)
file(GLOB engine_support CONFIGURE_DEPENDS support/*.cpp)
list(REMOVE_ITEM engine_support ${window_support})
add_library(engine_test_support STATIC ${engine_support})
target_link_libraries(engine_test_support PUBLIC residua_analyses Qt6::Test Qt6::Network)
compile_as_test(engine engine_test_support)
set_source_files_properties(support/fixtures.cpp PROPERTIES COMPILE_DEFINITIONS
  "RESIDUA_FIXTURES=\"${CMAKE_CURRENT_SOURCE_DIR}/fixtures\";RESIDUA_PROGRAM=\"${PROJECT_BINARY_DIR}/residua\"")
add_library(no_locks MODULE support/preload/no_locks.cpp)
# The C library names both a function and a struct flock.
target_compile_options(no_locks PRIVATE -fno-sanitize=all -Wno-shadow)
target_link_options(no_locks PRIVATE -fno-sanitize=all)
add_dependencies(engine_test_support no_locks)
set_source_files_properties(support/command_runner.cpp PROPERTIES COMPILE_DEFINITIONS
  NO_LOCKS_LIBRARY="$<TARGET_FILE:no_locks>")
# The fuzzer's entry point comes along so that it is compiled and linted with the rest.
add_library(window_test_support STATIC ${window_support} fuzz/targets.cpp fuzz/file_targets.cpp fuzz/fuzzer.cpp)
target_link_libraries(window_test_support PUBLIC engine_test_support residua_ui)
compile_as_test(window window_test_support)

add_library(test_main OBJECT main.cpp)
target_link_libraries(test_main PRIVATE engine_test_support)
compile_as_test(engine test_main)

# Qt Test has a limit of its own, of five minutes a case. It goes first, since it prints the stack.
function(limit_time test seconds)
  math(EXPR watchdog "(${seconds} - 30) * 1000")
  set_tests_properties(${test} PROPERTIES TIMEOUT ${seconds} ENVIRONMENT QTEST_FUNCTION_TIMEOUT=${watchdog})
endfunction()

file(GLOB_RECURSE test_sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.cpp)
foreach(source ${test_sources})
  cmake_path(GET source STEM name)
  cmake_path(GET source PARENT_PATH folder)
  set(kind window)
  if((TARGET residua_${folder} AND EXISTS ${PROJECT_SOURCE_DIR}/engine/${folder})
     OR (folder STREQUAL cuda AND NOT name STREQUAL devices_test))
    set(kind engine)
  endif()
  set(program ${kind}_tests)
  if(RESIDUA_SEPARATE_TESTS)
    set(program ${name})
  endif()
  if(NOT TARGET ${program})
    add_executable(${program})
    target_link_libraries(${program} PRIVATE test_main ${kind}_test_support)
    set_target_properties(${program} PROPERTIES AUTOMOC ON)
    compile_as_test(${kind} ${program})
  endif()
  target_sources(${program} PRIVATE ${source})
  set(program_of_${name} ${program})
  add_test(NAME ${name} COMMAND ${program} ${name})
  limit_time(${name} 600)
endforeach()

foreach(test counts cuda_backend discovery emulator families gradients site_gradients sparse_training)
  target_link_libraries(${program_of_${test}_test} PRIVATE emulated_cuda)
endforeach()
target_link_libraries(${program_of_counts_test} PRIVATE model_check)
target_link_libraries(${program_of_cuda_backend_test} PRIVATE model_check)
target_link_libraries(${program_of_cpu_backend_test} PRIVATE model_check PkgConfig::Highway)
target_link_libraries(${program_of_corpus_test} PRIVATE ZLIB::ZLIB PkgConfig::Zstd)
set_property(SOURCE app/install_test.cpp PROPERTY COMPILE_DEFINITIONS CMAKE_PROGRAM="${CMAKE_COMMAND}")

add_dependencies(${program_of_devices_test} emulated_module emulated_driver card_check)
set_property(SOURCE cuda/devices_test.cpp PROPERTY COMPILE_DEFINITIONS
  EMULATED_MODULE="$<TARGET_FILE:emulated_module>" EMULATED_DRIVER="$<TARGET_FILE:emulated_driver>"
  CARD_CHECK="$<TARGET_FILE:card_check>")
if(TARGET residua_cuda)
  set_property(SOURCE cuda/devices_test.cpp APPEND PROPERTY COMPILE_DEFINITIONS
               REAL_MODULE="$<TARGET_FILE:residua_cuda>")
endif()

# It may download 1.3 GB. It exits with 77 if none of its models could be had.
limit_time(real_models_test 1800)
set_tests_properties(real_models_test PROPERTIES SKIP_RETURN_CODE 77 LABELS hub)

# The longest start first, so that no core is left idle at the end.
set_tests_properties(real_models_test monkey_test study_test cuda_backend_test commands_test PROPERTIES COST 100)

add_subdirectory(bench)
