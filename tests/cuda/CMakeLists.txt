find_package(Boost CONFIG REQUIRED COMPONENTS context)

# The shipped CUDA backend, compiled as plain C++ against the emulator.
file(GLOB shipped CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/engine/compute/cuda/*.cpp)
add_library(emulated_cuda OBJECT ${shipped} emulator/cublas.cpp emulator/gemm.cpp emulator/memory.cpp
                                 emulator/shipped_kernels.cpp emulator/stream.cpp emulator/threads.cpp)
target_include_directories(emulated_cuda PUBLIC emulator/include)
target_link_libraries(emulated_cuda PUBLIC residua_compute Boost::context)
# Unoptimised, switching between its threads would take most of the time of the tests.
target_compile_options(emulated_cuda PRIVATE -O2)
set_target_properties(emulated_cuda PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_library(emulated_module MODULE)
target_link_libraries(emulated_module PRIVATE emulated_cuda)
add_library(emulated_driver SHARED emulator/driver.cpp)
set_target_properties(emulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY driver)

add_subdirectory(card)
