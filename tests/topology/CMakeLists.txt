sepset_test(topology SOURCES hypertree_test.cc system_test.cc LIBRARIES sepset_model sepset_topology)
sepset_headers(topology_test PRIVATE ../model)
