find_package(ZLIB REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

sepset_library(base
  SOURCES address.cc clock.cc file.cc input_file.cc memory_limit.cc output_file.cc paths.cc
          status.cc suggest.cc text.cc
  PUBLIC sepset::abseil fmt::fmt TBB::tbb
  PRIVATE PkgConfig::utf8proc ZLIB::ZLIB)
# The public headers declare plain data that every layer uses.
target_include_directories(sepset_base PUBLIC ${PROJECT_SOURCE_DIR}/include)
