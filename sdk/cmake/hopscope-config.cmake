include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/hopscope-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/HopscopePlugin.cmake")
