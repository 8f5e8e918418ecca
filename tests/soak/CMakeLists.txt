# The load of tests/e2e/test_soak.py, which looks for it among the programs.
add_executable(soak_client soak_client.cc)
target_link_libraries(soak_client PRIVATE sepset_grpc)
