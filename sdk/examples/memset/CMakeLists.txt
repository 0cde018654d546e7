cmake_minimum_required(VERSION 3.20)
project(memset LANGUAGES CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(hopscope REQUIRED)
hopscope_add_plugin(memset memset.cpp)
