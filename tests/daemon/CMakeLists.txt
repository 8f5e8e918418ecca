sepset_test(cli
  SOURCES command_line_test.cc json_test.cc probability_text_test.cc table_test.cc
  LIBRARIES sepset_cli)

sepset_test(daemon
  SOURCES audit_test.cc
  LIBRARIES sepset_audit)
