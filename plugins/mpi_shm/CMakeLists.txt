hopscope_add_plugin(mpi_shm mpi_shm.cpp streaming_copy.cpp window.cpp MPI NO_INSTALL DIRECTORY ${HOPSCOPE_PLUGIN_DIR})
target_include_directories(mpi_shm PRIVATE .)
target_link_libraries(mpi_shm PRIVATE PkgConfig::hwloc PkgConfig::hwy)
