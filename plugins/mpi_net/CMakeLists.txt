hopscope_add_plugin(mpi_net all_pairs.cpp cluster.cpp mpi_net.cpp DIRECTORY ${HOPSCOPE_PLUGIN_DIR})
target_link_libraries(mpi_net PRIVATE MPI::MPI_CXX PkgConfig::hwloc)
