# The fonts are built in, so that a figure is the same on every machine.
set(font_folders /usr/share/fonts /usr/local/share/fonts)
list(TRANSFORM font_folders APPEND "/*" OUTPUT_VARIABLE font_subfolders)
list(TRANSFORM font_folders APPEND "/*/*" OUTPUT_VARIABLE font_subsubfolders)
file(GLOB font_paths LIST_DIRECTORIES true ${font_subfolders} ${font_subsubfolders})
set(fonts)
foreach(font Inter-Regular Inter-SemiBold DejaVuSansMono)
  find_file(RESIDUA_FONT_${font} NAMES ${font}.otf ${font}.ttf PATHS ${font_paths} REQUIRED)
  set_source_files_properties(${RESIDUA_FONT_${font}} PROPERTIES QT_RESOURCE_ALIAS ${font})
  list(APPEND fonts ${RESIDUA_FONT_${font}})
endforeach()

# Charts draw plain data, and take from engine/model only the names of heads and units. Figures turn
# the results of analyses into charts.
file(GLOB_RECURSE chart_sources CONFIGURE_DEPENDS charts/*.cpp)
add_library(residua_charts STATIC ${chart_sources})
target_link_libraries(residua_charts PUBLIC residua_core Qt6::Widgets PRIVATE residua_model Qt6::Svg ZLIB::ZLIB)
qt_add_resources(residua_charts fonts PREFIX /fonts OPTIONS --no-compress FILES ${fonts})

file(GLOB_RECURSE figure_sources CONFIGURE_DEPENDS figures/*.cpp)
add_library(residua_figures STATIC ${figure_sources})
target_link_libraries(residua_figures PUBLIC residua_charts residua_analyses)

file(GLOB_RECURSE ui_sources CONFIGURE_DEPENDS saved/* state/* widgets/* panels/* pages/* rating/* window/*)
add_library(residua_ui STATIC ${ui_sources})
target_link_libraries(residua_ui PUBLIC residua_figures PRIVATE Qt6::Svg Qt6::Charts)
set_target_properties(residua_ui PROPERTIES AUTOMOC ON)
file(GLOB_RECURSE resources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/*.svg
     ${PROJECT_SOURCE_DIR}/resources/*.qss)
qt_add_resources(residua_ui resources PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources
                 FILES ${resources})
include(${PROJECT_SOURCE_DIR}/cmake/manual.cmake)
embed_manual(residua_ui)

add_precompiled_header(window Qt6::Widgets)
use_precompiled_header(window residua_charts residua_figures residua_ui)
