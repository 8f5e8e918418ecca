sepset_test(library SOURCES system_test.cc LIBRARIES sepset_simulation)
target_compile_definitions(library_test PRIVATE EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
