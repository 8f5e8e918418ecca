sepset_test(cli
  SOURCES command_line_test.cc table_test.cc
  LIBRARIES sepset_cli)
