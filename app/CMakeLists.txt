find_package(CLI11 2.0 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(residua ${sources})
target_link_libraries(residua PRIVATE residua_ui CLI11::CLI11)
set_target_properties(residua PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(TARGET residua_cuda)
  add_dependencies(residua residua_cuda)
endif()
