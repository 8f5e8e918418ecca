sepset_test(sensing
  SOURCES property_test.cc sensor_field.cc station_test.cc ../agent/simulation.cc
  LIBRARIES sepset_agent sepset_batch)
