# hopscope_add_plugin(<name> <source>... [MPI] [NO_INSTALL] [DIRECTORY <dir>])
#
# Builds <name>.so, which exports only hopscope_plugin, and writes its manifest <name>.json beside
# it. Libraries placed beside the plugin, or in a folder <name>.libs there, are found at run time.
# With MPI, it is linked with the MPI that find_package(MPI) found, and becomes that MPI's variant.
include("${CMAKE_CURRENT_LIST_DIR}/HopscopeMpi.cmake")
set_property(GLOBAL PROPERTY HOPSCOPE_EXPORT_MAP "${CMAKE_CURRENT_LIST_DIR}/plugin.map")

function(hopscope_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "MPI;NO_INSTALL" "DIRECTORY" "")
  get_property(export_map GLOBAL PROPERTY HOPSCOPE_EXPORT_MAP)
  add_library(${name} MODULE ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE hopscope::sdk)
  target_link_options(${name} PRIVATE "LINKER:--version-script=${export_map}")
  # CMake pads a build-time search path with an empty entry, which means the current directory.
  set_target_properties(${name} PROPERTIES
    PREFIX "" C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;$ORIGIN/${name}.libs"
    INSTALL_RPATH_USE_LINK_PATH ON)

  set(destination lib/hopscope/plugins)
  set(descriptions "$<TARGET_FILE_DIR:${name}>/${name}.json")
  if(arg_MPI)
    get_filename_component(arg_DIRECTORY "${arg_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
    _hopscope_use_mpi(${name} "${arg_DIRECTORY}" variant)
    string(APPEND arg_DIRECTORY /${variant})
    string(APPEND destination /${variant})
    list(APPEND descriptions "${arg_DIRECTORY}/mpi.json")
  endif()
  if(arg_DIRECTORY)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${arg_DIRECTORY}")
  endif()

  add_custom_command(TARGET ${name} POST_BUILD
    COMMAND hopscope::worker manifest "$<TARGET_FILE:${name}>" "$<TARGET_FILE_DIR:${name}>/${name}.json" VERBATIM)
  if(NOT arg_NO_INSTALL)
    install(TARGETS ${name} LIBRARY DESTINATION ${destination})
    install(FILES ${descriptions} DESTINATION ${destination})
  endif()
endfunction()
