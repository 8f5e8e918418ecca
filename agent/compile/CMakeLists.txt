find_package(OpenSSL 3 REQUIRED)

sepset_library(compile
  SOURCES acyclicity_check.cc co_triangulation.cc compilation.cc d_sepset_check.cc
          interface_check.cc model_digest.cc moralization.cc placeholders.cc structure.cc
          table_claims.cc tie_check.cc
  PUBLIC sepset_links
  PRIVATE OpenSSL::Crypto)
