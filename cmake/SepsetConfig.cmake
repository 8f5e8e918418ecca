# What find_package(Sepset) reads. It gives the target Sepset::sepset.
include(CMakeFindDependencyMacro)
find_dependency(absl CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/SepsetTargets.cmake)
