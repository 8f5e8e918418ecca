# Lets `target`, and whatever links it, include the headers of these folders by their path from the
# top folder. That folder itself is on no include path, so the layers cannot be bypassed.
function(sepset_headers target scope)
  set(root ${PROJECT_BINARY_DIR}/headers/${target})
  file(REMOVE_RECURSE ${root})
  foreach(folder IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.h)
    foreach(header IN LISTS headers)
      cmake_path(GET header PARENT_PATH parent)
      file(MAKE_DIRECTORY ${root}/${parent})
      file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${header} ${root}/${header} SYMBOLIC)
    endforeach()
  endforeach()
  target_include_directories(${target} ${scope} ${root})
endfunction()

# sepset_library(NAME SOURCES files... [PUBLIC libraries...] [PRIVATE libraries...])
# makes the present folder into the static library sepset_NAME.
function(sepset_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(sepset_${name} STATIC ${ARG_SOURCES})
  sepset_headers(sepset_${name} PUBLIC .)
  target_link_libraries(sepset_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# sepset_test(NAME SOURCES files... LIBRARIES libraries...) makes the GoogleTest program NAME_test.
function(sepset_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  sepset_headers(${name}_test PRIVATE .)
  # Tests spend their time in the libraries, so a quick compile is worth more than quick code.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${ARG_LIBRARIES} sepset_test_support GTest::gmock
                        GTest::gtest_main)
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
