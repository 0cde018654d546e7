hopscope_add_plugin(gatherv gatherv.cpp DIRECTORY ${HOPSCOPE_PLUGIN_DIR})
target_link_libraries(gatherv PRIVATE MPI::MPI_CXX PkgConfig::hwloc)

if(TARGET hopscope_smpi)
  hopscope_add_simulation(gatherv gatherv.cpp)
endif()
