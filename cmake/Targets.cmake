# sepset_library(NAME SOURCES files... [PUBLIC libraries...] [PRIVATE libraries...])
# makes the static library sepset_NAME. Headers are included by their path from the top folder.
function(sepset_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(sepset_${name} STATIC ${ARG_SOURCES})
  target_include_directories(sepset_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(sepset_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# sepset_test(NAME SOURCES files... LIBRARIES libraries...) makes the GoogleTest program NAME_test.
function(sepset_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  # Tests spend their time in the libraries, so a quick compile is worth more than quick code.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  set_target_properties(${name}_test PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
                       PROPERTIES TIMEOUT 300)
endfunction()

# sepset_benchmark(NAME SOURCES files... LIBRARIES libraries...) makes NAME_benchmark.
function(sepset_benchmark name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_benchmark ${ARG_SOURCES})
  target_link_libraries(${name}_benchmark PRIVATE ${ARG_LIBRARIES} benchmark::benchmark)
  set_target_properties(${name}_benchmark PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
endfunction()
