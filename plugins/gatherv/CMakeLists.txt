hopscope_add_plugin(gatherv gatherv.cpp MPI NO_INSTALL DIRECTORY ${HOPSCOPE_PLUGIN_DIR})
target_link_libraries(gatherv PRIVATE PkgConfig::hwloc)

if(TARGET hopscope_smpi)
  hopscope_add_simulation(gatherv gatherv.cpp)
endif()
