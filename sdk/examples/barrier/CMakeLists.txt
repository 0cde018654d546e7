cmake_minimum_required(VERSION 3.20)
project(barrier LANGUAGES CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(hopscope REQUIRED)
hopscope_add_plugin(barrier barrier.cpp)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED)
target_link_libraries(barrier PRIVATE MPI::MPI_CXX)
