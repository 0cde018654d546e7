# hopscope_add_plugin(<name> <source>... [NO_INSTALL] [DIRECTORY <dir>])
#
# Builds <name>.so, which exports only hopscope_plugin, and writes its manifest <name>.json beside
# it. Libraries placed beside the plugin, or in a folder <name>.libs there, are found at run time.
set_property(GLOBAL PROPERTY HOPSCOPE_EXPORT_MAP "${CMAKE_CURRENT_LIST_DIR}/plugin.map")

function(hopscope_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_INSTALL" "DIRECTORY" "")
  get_property(export_map GLOBAL PROPERTY HOPSCOPE_EXPORT_MAP)
  add_library(${name} MODULE ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE hopscope::sdk)
  target_link_options(${name} PRIVATE "LINKER:--version-script=${export_map}")
  # CMake pads a build-time search path with an empty entry, which means the current directory.
  set_target_properties(${name} PROPERTIES
    PREFIX "" C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;$ORIGIN/${name}.libs"
    INSTALL_RPATH_USE_LINK_PATH ON)
  if(arg_DIRECTORY)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${arg_DIRECTORY}")
  endif()

  set(manifest "$<TARGET_FILE_DIR:${name}>/${name}.json")
  add_custom_command(TARGET ${name} POST_BUILD
    COMMAND hopscope::worker manifest "$<TARGET_FILE:${name}>" "${manifest}" VERBATIM)
  if(NOT arg_NO_INSTALL)
    install(TARGETS ${name} LIBRARY DESTINATION lib/hopscope/plugins)
    install(FILES "${manifest}" DESTINATION lib/hopscope/plugins)
  endif()
endfunction()
