find_package(ZLIB REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

sepset_library(base
  SOURCES address.cc clock.cc file.cc input_file.cc memory_limit.cc output_file.cc paths.cc
          status.cc suggest.cc text.cc
  PUBLIC absl::status absl::statusor absl::strings absl::flat_hash_map absl::flat_hash_set
         absl::time fmt::fmt TBB::tbb
  PRIVATE PkgConfig::utf8proc ZLIB::ZLIB)
