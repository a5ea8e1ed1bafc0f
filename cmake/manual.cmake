# Builds the README, the docs and their pictures into a target, so that Help works offline.
function(embed_manual target)
  file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md ${PROJECT_SOURCE_DIR}/docs/*.png)
  qt_add_resources(${target} manual PREFIX /manual BASE ${PROJECT_SOURCE_DIR}
                   FILES ${PROJECT_SOURCE_DIR}/README.md ${pages})
endfunction()
