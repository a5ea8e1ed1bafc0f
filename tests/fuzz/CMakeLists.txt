add_executable(fuzzer fuzzer.cpp targets.cpp file_targets.cpp ../support/fixtures.cpp)
target_compile_definitions(fuzzer PRIVATE
  RESIDUA_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures" RESIDUA_PROGRAM="")
target_link_libraries(fuzzer PRIVATE residua_ui)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
