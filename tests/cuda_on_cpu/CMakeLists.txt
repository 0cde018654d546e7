# cuda_p2p's own driver and kernels, over a stand-in for the CUDA runtime. The kernels become C++ by
# rewriting their launches and their one line of PTX, which also lets clang-tidy read them.
set(plugin ${PROJECT_SOURCE_DIR}/plugins/cuda_p2p)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${plugin}/kernels.cu)
file(READ ${plugin}/kernels.cu kernels)
string(REGEX REPLACE "([a-z_]+)<<<([^>]*)>>>" "cuda_on_cpu::launch(\\1, \\2)" kernels "${kernels}")
string(REGEX REPLACE "asm volatile[^\n]*globaltimer[^\n]*" "time = cuda_on_cpu::global_timer_ns();" kernels "${kernels}")
string(REPLACE "#pragma unroll" "" kernels "${kernels}")
file(CONFIGURE OUTPUT kernels.cpp CONTENT "#include \"device.hpp\"\n#line 1\n@kernels@" @ONLY)

find_package(CUDAToolkit REQUIRED)
add_library(cuda_on_cpu_driver OBJECT runtime.cpp ${CMAKE_CURRENT_BINARY_DIR}/kernels.cpp
  ${plugin}/cuda_driver.cpp ${plugin}/nvml_monitor.cpp)
target_include_directories(cuda_on_cpu_driver PUBLIC . ${plugin})
target_link_libraries(cuda_on_cpu_driver PUBLIC hopscope::sdk CUDA::toolkit Boost::headers fmt::fmt ${CMAKE_DL_LIBS})

add_executable(cuda-on-cpu-tests ../device/driver_test.cpp)
target_link_libraries(cuda-on-cpu-tests PRIVATE cuda_on_cpu_driver GTest::gtest_main)
gtest_discover_tests(cuda-on-cpu-tests TEST_PREFIX cuda_on_cpu. TEST_FILTER -*Nvml* DISCOVERY_MODE PRE_TEST)

hopscope_add_plugin(cuda_on_cpu plugin.cpp DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins NO_INSTALL)
target_link_libraries(cuda_on_cpu PRIVATE cuda_p2p_logic cuda_on_cpu_driver)
