sepset_library(sensor_field SOURCES sensor_field.cc PUBLIC sepset_engine sepset_simulation)
target_compile_options(sepset_sensor_field PRIVATE -O0)

sepset_test(sensing SOURCES property_test.cc station_test.cc LIBRARIES sepset_sensor_field)
