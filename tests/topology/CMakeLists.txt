sepset_test(topology SOURCES hypertree_test.cc system_test.cc LIBRARIES sepset_topology)
