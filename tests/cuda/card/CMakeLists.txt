if(RESIDUA_CARD_CHECK AND NOT TARGET residua_cuda)
  message(FATAL_ERROR "The check of a card needs the CUDA backend, and so nvcc 12 or later")
endif()

add_library(model_check STATIC model_check.cpp random_model.cpp workloads.cpp)
target_link_libraries(model_check PUBLIC residua_paths residua_train)
use_precompiled_header(engine model_check)

# card-check, in the build folder, is a folder to carry to a machine with a card. To keep it small,
# its program is not linked to the libraries that only unreached parts of the engine use.
set(folder ${PROJECT_BINARY_DIR}/card-check)
add_executable(card_check card_check.cpp timings.cpp)
use_precompiled_header(engine card_check)
foreach(library model_check residua_paths residua_train residua_units residua_circuits residua_checkpoint
                residua_model residua_corpus residua_text residua_compute residua_core)
  add_dependencies(card_check ${library})
  target_link_libraries(card_check PRIVATE $<TARGET_FILE:${library}>)
endforeach()
target_link_libraries(card_check PRIVATE fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto SQLite::SQLite3
                      ZLIB::ZLIB PkgConfig::Highway PkgConfig::Pcre2 PkgConfig::Utf8proc PkgConfig::Zstd
                      Threads::Threads ${CMAKE_DL_LIBS})
if(CMAKE_CXX_FLAGS MATCHES sanitize)
  # A sanitizer's tables refer to everything.
  target_link_libraries(card_check PRIVATE model_check)
endif()
target_link_options(card_check PRIVATE LINKER:--gc-sections)
set_target_properties(card_check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
foreach(script check-card beside_pytorch.py torch_models.py)
  configure_file(${script} ${folder}/${script} COPYONLY)
endforeach()
add_custom_target(card_folder ALL COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder}
                  -DMODULE=$<$<TARGET_EXISTS:residua_cuda>:${PROJECT_BINARY_DIR}/libresidua_cuda.so>
                  -P ${CMAKE_CURRENT_SOURCE_DIR}/fill_folder.cmake)
add_dependencies(card_folder card_check)
if(TARGET residua_cuda)
  add_dependencies(card_folder residua_cuda)
endif()
