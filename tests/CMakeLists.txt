find_package(GTest REQUIRED)
include(GoogleTest)

if(TARGET cuda_p2p)
  add_executable(hopscope-device-tests device/driver_test.cpp device/plugin_test.cpp)
  target_link_libraries(hopscope-device-tests PRIVATE cuda_p2p_driver hopscope_result GTest::gtest_main)
  set_target_properties(hopscope-device-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  gtest_discover_tests(hopscope-device-tests PROPERTIES LABELS device)
endif()
