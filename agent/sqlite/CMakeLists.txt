find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)

sepset_library(sqlite
  SOURCES database.cc sqlite_store.cc
  PUBLIC sepset_agent_base
  PRIVATE SQLite::SQLite3 ZLIB::ZLIB)
