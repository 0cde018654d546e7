# Everything above the driver needs no CUDA, so its tests run on any machine.
add_library(cuda_p2p_logic STATIC bench.cpp host.cpp local.cpp machine.cpp pci_tree.cpp peer.cpp plugin.cpp
  watched_driver.cpp workspace.cpp)
target_include_directories(cuda_p2p_logic PUBLIC .)
target_link_libraries(cuda_p2p_logic PUBLIC hopscope::sdk PkgConfig::hwloc fmt::fmt Threads::Threads)

include(CheckLanguage)
if(HOPSCOPE_CUDA)
  find_program(HOPSCOPE_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(HOPSCOPE_NVCC AND NOT DEFINED CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(ENV{CUDACXX} "${HOPSCOPE_NVCC}")
  endif()
  check_language(CUDA)
endif()
if(NOT HOPSCOPE_CUDA OR NOT CMAKE_CUDA_COMPILER)
  hopscope_left_out(cuda_p2p HOPSCOPE_CUDA "no working CUDA compiler (nvcc) was found")
  return()
endif()

# Machine code for each major architecture, so that no driver has to compile any.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES all-major)
endif()
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

# Linking the SDK would ask for C++20, which older versions of nvcc and CMake lack.
add_library(cuda_p2p_kernels STATIC kernels.cu)
target_include_directories(cuda_p2p_kernels PRIVATE $<TARGET_PROPERTY:hopscope::sdk,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(cuda_p2p_kernels PRIVATE --expt-relaxed-constexpr)
set_target_properties(cuda_p2p_kernels PROPERTIES CUDA_STANDARD 17)

add_library(cuda_p2p_driver OBJECT cuda_driver.cpp nvml_monitor.cpp)
target_include_directories(cuda_p2p_driver PUBLIC .)
target_link_libraries(cuda_p2p_driver PUBLIC hopscope::sdk cuda_p2p_kernels CUDA::cudart_static fmt::fmt ${CMAKE_DL_LIBS})

find_path(HOPSCOPE_NVML_INCLUDE_DIR nvml.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
  PATHS ${PROJECT_BINARY_DIR}/deps/nvml ENV CONDA_PREFIX PATH_SUFFIXES targets/x86_64-linux/include targets/sbsa-linux/include)
if(HOPSCOPE_NVML_INCLUDE_DIR)
  target_include_directories(cuda_p2p_driver SYSTEM PRIVATE ${HOPSCOPE_NVML_INCLUDE_DIR})
else()
  message(STATUS "hopscope: cuda_p2p will record link classes, throttling, MIG and other processes as unknown: "
                 "nvml.h was not found (set HOPSCOPE_NVML_INCLUDE_DIR)")
endif()

hopscope_add_plugin(cuda_p2p export.cpp DIRECTORY ${HOPSCOPE_PLUGIN_DIR})
target_link_libraries(cuda_p2p PRIVATE cuda_p2p_logic cuda_p2p_driver)
