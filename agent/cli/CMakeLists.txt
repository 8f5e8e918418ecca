add_executable(sepset-agent
  answer.cc audit.cc check.cc feed.cc init.cc main.cc observe.cc owner_client.cc query.cc renew.cc
  retract.cc serve.cc status.cc troubleshoot.cc watch.cc)
target_link_libraries(sepset-agent PRIVATE sepset_daemon sepset_cli sepset_model sepset_topology)
