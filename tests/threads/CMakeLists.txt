sepset_test(threads
  SOURCES threads_test.cc
  LIBRARIES sepset_sensor_field)
target_compile_definitions(threads_test PRIVATE EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
