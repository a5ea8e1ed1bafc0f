# The program finds its models and its CUDA module relative to itself, so the tree can be moved.
add_custom_command(OUTPUT residua.1.gz DEPENDS residua
                   COMMAND residua --man > residua.1 COMMAND gzip -9nf residua.1)
add_custom_target(manual ALL DEPENDS residua.1.gz)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS residua DESTINATION bin)
install(DIRECTORY ../resources/dictionaries ../resources/models ../resources/recipes DESTINATION share/residua
        USE_SOURCE_PERMISSIONS PATTERN text.jsonl EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ../docs DESTINATION share/doc/residua)
install(FILES ../README.md DESTINATION share/doc/residua)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/residua.1.gz DESTINATION share/man/man1 OPTIONAL)
install(FILES residua.desktop DESTINATION share/applications)
install(FILES residua.xml DESTINATION share/mime/packages)
install(FILES ../resources/icons/logo.svg DESTINATION share/icons/hicolor/scalable/apps RENAME residua.svg)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME residua)
# The fonts are built in, and their licences ask to go with them.
foreach(font fonts-inter fonts-dejavu-core)
  install(FILES /usr/share/doc/${font}/copyright DESTINATION share/doc/residua RENAME ${font}.copyright OPTIONAL)
endforeach()
if(TARGET residua_cuda)
  set_target_properties(residua_cuda PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS residua_cuda DESTINATION lib/residua COMPONENT cuda)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME residua)
set(CPACK_PACKAGE_FILE_NAME residua-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The Residua project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Look inside transformer language models")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME residua)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION
    "Explores a checkpoint's heads and circuits, runs blinded ratings of its\nneurons, and exports figures for a paper.")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
# Loaded at run time, so the linker's list lacks them.
set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS
    "qt6-qpa-plugins, ca-certificates, fonts-dejavu-core, fonts-droid-fallback")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS "qt6-svg-plugins, fonts-noto-core, fonts-symbola, qt6-wayland")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS residua-cuda)
if(TARGET residua_cuda)
  # A new search could find another toolkit than the one that built the module.
  set(module ${PROJECT_SOURCE_DIR}/engine/compute/cuda)
  get_directory_property(cuda DIRECTORY ${module} DEFINITION CUDAToolkit_VERSION_MAJOR)
  get_directory_property(cuda_minor DIRECTORY ${module} DEFINITION CUDAToolkit_VERSION_MINOR)
  set(CPACK_DEBIAN_CUDA_DESCRIPTION "The CUDA backend. It also needs NVIDIA's driver and cuBLAS ${cuda}.")
  set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "residua (= ${PROJECT_VERSION})")
  # Not a dependency: cuBLAS is often installed without a package.
  set(CPACK_DEBIAN_CUDA_PACKAGE_RECOMMENDS
      "libcublas${cuda} | libcublas-${cuda}-${cuda_minor}")
endif()
include(CPack)
