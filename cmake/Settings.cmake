# Language, warnings and output folders for every target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Only the public classes leave the shared library, so the rest compiles as it would in a program.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# The hot loops are vectorised by hand, so -O3 would only lengthen the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE)
  # With relative paths, a copy of the source such as pip makes finds the same objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# Indices are ints, and option structs are filled by designated initialisers.
add_compile_options(-Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports these inside std::string and std::optional where nothing is wrong.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  # In a unity build it takes source files for headers.
  add_compile_options(-Wno-subobject-linkage)
endif()
if(SEPSET_WERROR)
  add_compile_options(-Werror)
endif()
if(SEPSET_SANITIZE)
  add_compile_options(-fsanitize=${SEPSET_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SEPSET_SANITIZE})
endif()
if(SEPSET_SANITIZE STREQUAL "thread")
  include_directories(BEFORE ${PROJECT_SOURCE_DIR}/tests/threads/tsan)
endif()
add_link_options(LINKER:--as-needed)
