sepset_benchmark(engine
  SOURCES engine_benchmark.cc
  LIBRARIES sepset_engine sepset_model)
