# Sources of one folder use the same headers and templates, so compiling them as one file takes a
# third of the time. The price is that their private names must differ. If the compiler reports a
# redefinition, rename one of the two, or add its source to this list.
set(compiled_alone
    # The CUDA module links these, and must not get the rest of the core with them.
    engine/core/error.cpp
    engine/core/strings.cpp
    # The check of a card links the rest, and must not need the libraries of these.
    engine/core/database.cpp
    engine/core/digest.cpp
    engine/core/disk_cache.cpp
    engine/core/json_file.cpp
    engine/core/text_decoder.cpp
    # Highway includes each of these once for each instruction set.
    engine/compute/cpu/multiply.cpp
    engine/compute/cpu/simd.cpp
    engine/compute/cpu/survey.cpp
    # It calls specialisations that its neighbours define.
    ui/figures/figure_source.cpp
    # These two are slow to compile, and can then go side by side.
    engine/analyses/request/command_line.cpp
    engine/analyses/request/registry.cpp
    # Each family has functions of the same names.
    engine/checkpoint/families/gpt2.cpp
    engine/checkpoint/families/gpt_neo.cpp
    engine/checkpoint/families/gpt_neox.cpp
    engine/checkpoint/families/llama.cpp
    # Their `using enum` would reach the sources that follow.
    engine/model/backward.cpp
    engine/model/forward.cpp
    engine/model/head_reader.cpp
    engine/model/site.cpp
    engine/paths/terms.cpp
    tests/circuits/folded_model_test.cpp
    tests/paths/paths_test.cpp
    tests/support/brute_force.cpp
    # These share a private name with a neighbour.
    engine/checkpoint/torch/zip_archive.cpp
    engine/paths/intervention.cpp
    engine/paths/intervention_plan.cpp
    engine/paths/trace.cpp
    tests/ui/weight_pages_test.cpp
    ui/charts/pattern_heatmap.cpp
    ui/charts/signed_heatmap.cpp
    ui/charts/snippet_list.cpp
    ui/charts/token_text.cpp
    ui/pages/welcome_page.cpp)

# Applies to every target that the CMakeLists.txt in this folder defines.
function(compile_folders_as_one cmake_folder)
  get_directory_property(targets DIRECTORY ${cmake_folder} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source ${sources})
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${cmake_folder})
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
      cmake_path(GET name PARENT_PATH folder)
      # The CUDA module links a few sources of engine/compute too.
      if(name MATCHES "^(app|engine|tests|ui)/" AND NOT name IN_LIST compiled_alone
         AND NOT folder STREQUAL engine/compute)
        string(MAKE_C_IDENTIFIER ${folder} group)
        set_source_files_properties(${source} DIRECTORY ${cmake_folder} PROPERTIES UNITY_GROUP ${group})
      endif()
    endforeach()
  endforeach()
endfunction()
