add_executable(fuzzer fuzzer.cpp targets.cpp file_targets.cpp)
target_link_libraries(fuzzer PRIVATE residua_ui)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
