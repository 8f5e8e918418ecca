add_executable(sepset-agent
  answer.cc audit.cc check.cc config_flags.cc feed.cc init.cc main.cc observe.cc owner_client.cc
  query.cc renew.cc retract.cc serve.cc status.cc troubleshoot.cc watch.cc)
sepset_headers(sepset-agent PRIVATE .)
target_link_libraries(sepset-agent PRIVATE sepset_cli sepset_daemon sepset_model sepset_topology)
