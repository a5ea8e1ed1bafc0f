set(CMAKE_AUTOMOC ON)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(residua_test_support STATIC ${support_sources})
target_link_libraries(residua_test_support PUBLIC residua_ui Qt6::Test Qt6::Network)
target_compile_definitions(residua_test_support PRIVATE
                           RESIDUA_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
                           RESIDUA_PROGRAM="${PROJECT_BINARY_DIR}/residua")

# The tests' own loops are short, so they are not optimised, and nearly all of what is left of
# compiling one is reading these headers.
file(CONFIGURE OUTPUT headers.cpp CONTENT "")
add_library(test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/headers.cpp)
target_link_libraries(test_headers PRIVATE residua_test_support)
target_compile_options(test_headers PRIVATE -O0)
target_precompile_headers(test_headers PRIVATE
  <complex> <condition_variable> <deque> <filesystem> <random> <set> <span> <thread>
  <QApplication> <QBoxLayout> <QJsonObject> <QLabel> <QMainWindow> <QPushButton> <QTemporaryDir> <QTest>
  <fmt/format.h> <nlohmann/json.hpp>)

# Qt Test has a limit of its own, of five minutes a case. It goes first, since it prints the stack.
function(limit_time test seconds)
  math(EXPR watchdog "(${seconds} - 30) * 1000")
  set_tests_properties(${test} PROPERTIES TIMEOUT ${seconds} ENVIRONMENT QTEST_FUNCTION_TIMEOUT=${watchdog})
endfunction()

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
foreach(source ${test_sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE residua_test_support)
  target_compile_options(${name} PRIVATE -O0)
  target_precompile_headers(${name} REUSE_FROM test_headers)
  add_test(NAME ${name} COMMAND ${name})
  limit_time(${name} 600)
endforeach()
target_link_libraries(cpu_backend_test PRIVATE PkgConfig::Highway)
# The fuzzer's entry point comes along so that it is compiled and linted with the rest.
target_sources(finds_test PRIVATE fuzz/targets.cpp fuzz/fuzzer.cpp)
foreach(name commands window weight_pages path_pages neurons_page ranks study_files study_page
             trainer evaluation training_page saved_work install)
  add_dependencies(${name}_test residua)
endforeach()
target_compile_definitions(install_test PRIVATE CMAKE_PROGRAM="${CMAKE_COMMAND}")
target_link_libraries(corpus_test PRIVATE ZLIB::ZLIB PkgConfig::Zstd)
# It may download 1.3 GB. It exits with 77 if none of its models could be had.
limit_time(real_models_test 1800)
set_tests_properties(real_models_test PROPERTIES SKIP_RETURN_CODE 77 LABELS hub)

add_subdirectory(bench)
add_subdirectory(cuda)
