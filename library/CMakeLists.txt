# What include/sepset declares. Sepset's own programs link this archive.
sepset_library(library
  SOURCES batch_sizing.cc batcher.cc case_stream.cc catalogue.cc evidence.cc load.cc results.cc
          sampling.cc session.cc system.cc system_impl.cc
  PUBLIC sepset_fleet)

# The same for other programs, which find it with find_package(Sepset).
add_library(sepset_shared SHARED $<TARGET_OBJECTS:sepset_library>)
target_link_libraries(sepset_shared PUBLIC absl::status absl::statusor PRIVATE sepset_fleet)
target_compile_features(sepset_shared PUBLIC cxx_std_20)
set_target_properties(sepset_shared PROPERTIES
  OUTPUT_NAME sepset EXPORT_NAME sepset VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(NOT SEPSET_SANITIZE)
  target_link_options(sepset_shared PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
endif()
