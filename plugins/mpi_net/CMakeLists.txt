hopscope_add_plugin(mpi_net all_pairs.cpp cluster.cpp mpi_net.cpp one_host.cpp MPI NO_INSTALL DIRECTORY ${HOPSCOPE_PLUGIN_DIR})
target_link_libraries(mpi_net PRIVATE PkgConfig::hwloc)
