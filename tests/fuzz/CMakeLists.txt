sepset_library(fuzz_support SOURCES support.cc PUBLIC sepset_model)
add_custom_target(fuzzers)

# Makes NAME_fuzzer from NAME.cc. Without libFuzzer, it is a test that replays the seeds.
function(sepset_fuzzer name)
  add_executable(${name}_fuzzer ${name}.cc)
  target_link_libraries(${name}_fuzzer PRIVATE sepset_fuzz_support ${ARGN})
  set_target_properties(${name}_fuzzer PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_dependencies(fuzzers ${name}_fuzzer)
  if(SEPSET_SANITIZE MATCHES fuzzer)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${name}_fuzzer PRIVATE replay.cc)
    target_compile_options(${name}_fuzzer PRIVATE -O0)
    add_test(NAME fuzz.${name} COMMAND ${name}_fuzzer ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  endif()
endfunction()

sepset_fuzzer(text_models)
sepset_fuzzer(xml_models)
sepset_fuzzer(evidence)
sepset_fuzzer(settings sepset_agent_config sepset_topology)

sepset_library(faulty_peers
  SOURCES faulty_peers.cc message_edits.cc
  PUBLIC sepset_fuzz_support sepset_simulation)
sepset_fuzzer(exact_peers sepset_faulty_peers)
sepset_fuzzer(sensing_peers sepset_faulty_peers sepset_sensor_field)

if(SEPSET_SANITIZE MATCHES fuzzer)
  # Coverage of these would only dilute the search.
  foreach(library cli cluster faulty_peers grpc proto)
    target_compile_options(sepset_${library} PRIVATE -fno-sanitize=fuzzer-no-link)
  endforeach()
else()
  target_compile_options(sepset_fuzz_support PRIVATE -O0)
  target_compile_options(sepset_faulty_peers PRIVATE -O0)
endif()
