# Writes the files of the rating page as C++ strings.
# Usage: cmake -DFOLDER=resources/rating -DOUTPUT=FILE.cpp -P embed_rating_page.cmake
file(READ ${FOLDER}/page.html markup)
file(READ ${FOLDER}/page.css style)

# The scripts share one scope. Only main.js runs anything, so it comes last.
file(GLOB scripts ${FOLDER}/*.js)
list(REMOVE_ITEM scripts ${FOLDER}/main.js)
set(script "")
foreach(path ${scripts} ${FOLDER}/main.js)
  file(READ ${path} text)
  string(APPEND script "${text}\n")
endforeach()

set(source "#include \"engine/study/web_page_sources.h\"\n")
foreach(part markup style script)
  string(APPEND source
         "\nstd::string_view residua::study::web_page_${part}() {\n"
         "  return R\"page(${${part}})page\";\n}\n")
endforeach()
file(WRITE ${OUTPUT} "${source}")
