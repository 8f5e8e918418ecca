sepset_test(schedules
  SOURCES changes_test.cc claims_test.cc leaks_test.cc plant.cc referee.cc schedules_test.cc
          small_plant.cc stopping_test.cc
  LIBRARIES sepset_compile sepset_sensor_field sepset_sqlite)
# The referee enumerates after every step.
target_compile_options(schedules_test PRIVATE -O1)
