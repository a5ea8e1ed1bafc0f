# Puts the CUDA module beside card_check, with the few libraries that are not the system's own.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${FOLDER}/card_check RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^(ld-|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so)")
file(GLOB earlier ${FOLDER}/lib*.so*)
if(earlier)
  file(REMOVE ${earlier})
endif()
foreach(path ${libraries} ${MODULE})
  cmake_path(GET path FILENAME name)
  file(COPY_FILE ${path} ${FOLDER}/${name} )
endforeach()
