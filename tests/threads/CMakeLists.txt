sepset_test(threads
  SOURCES threads_test.cc ../sensing/sensor_field.cc
  LIBRARIES sepset_simulation)
target_compile_definitions(threads_test PRIVATE EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
