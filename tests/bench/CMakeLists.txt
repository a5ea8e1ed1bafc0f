foreach(name circuits_bench forward_bench patching_bench patterns_bench window_bench)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE residua_test_support)
endforeach()
