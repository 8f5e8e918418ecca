cmake_minimum_required(VERSION 3.25)
project(Diagnose CXX)

find_package(Sepset REQUIRED)
add_executable(diagnose diagnose.cc)
target_link_libraries(diagnose PRIVATE Sepset::sepset)
