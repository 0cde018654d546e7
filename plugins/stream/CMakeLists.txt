add_library(stream_logic OBJECT kernels.cpp layout.cpp team_arrays.cpp)
target_include_directories(stream_logic PUBLIC .)
target_link_libraries(stream_logic PUBLIC hopscope::sdk PkgConfig::hwloc PkgConfig::hwy)

hopscope_add_plugin(stream stream.cpp DIRECTORY ${HOPSCOPE_PLUGIN_DIR})
target_link_libraries(stream PRIVATE stream_logic)
