sepset_library(base
  SOURCES status.cc
  PUBLIC absl::status absl::statusor absl::strings absl::flat_hash_map absl::flat_hash_set
         absl::time fmt::fmt)
