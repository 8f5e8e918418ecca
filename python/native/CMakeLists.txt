find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# With its runtime in the package nanobind-backend, one build serves Python 3.10 and all later ones.
nanobind_add_module(sepset_native NOMINSIZE NB_SUPPRESS_WARNINGS BACKEND_MODULE nanobind_backend
                    BACKEND_PYPI nanobind_backend
                    calls.cc factorize.cc module.cc python_fleet.cc)
sepset_headers(sepset_native PRIVATE .)
target_link_libraries(sepset_native PRIVATE sepset_library)
target_link_options(sepset_native PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(sepset_native PROPERTIES OUTPUT_NAME _native)
