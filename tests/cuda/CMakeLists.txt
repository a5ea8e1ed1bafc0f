find_package(Boost CONFIG REQUIRED COMPONENTS context)

# The shipped CUDA backend, compiled as plain C++ against the emulator.
file(GLOB shipped CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/engine/compute/cuda/*.cpp)
add_library(emulated_cuda OBJECT ${shipped} emulator/cublas.cpp emulator/memory.cpp
                                 emulator/shipped_kernels.cpp emulator/threads.cpp)
target_include_directories(emulated_cuda PUBLIC emulator/include)
target_link_libraries(emulated_cuda PUBLIC residua_compute Boost::context)
# Unoptimised, switching between its threads would take most of the time of the tests.
target_compile_options(emulated_cuda PRIVATE -O2)
set_target_properties(emulated_cuda PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_library(emulated_module MODULE)
target_link_libraries(emulated_module PRIVATE emulated_cuda)
add_library(emulated_driver SHARED emulator/driver.cpp)
set_target_properties(emulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY driver)

add_library(model_check STATIC card/model_check.cpp)
target_link_libraries(model_check PUBLIC residua_model)

# build/card-check: a folder to carry to a machine with a card.
set(folder ${PROJECT_BINARY_DIR}/card-check)
add_executable(card_check card/card_check.cpp)
target_link_libraries(card_check PRIVATE model_check)
set_target_properties(card_check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
configure_file(card/check-card ${folder}/check-card COPYONLY)
configure_file(card/beside_pytorch.py ${folder}/beside_pytorch.py COPYONLY)
add_custom_target(card_folder ALL COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder}
                  -DMODULE=$<$<TARGET_EXISTS:residua_cuda>:${PROJECT_BINARY_DIR}/libresidua_cuda.so>
                  -P ${CMAKE_CURRENT_SOURCE_DIR}/card/fill_folder.cmake)
add_dependencies(card_folder card_check residua)
