sepset_benchmark(model SOURCES model_benchmark.cc LIBRARIES sepset_model)
