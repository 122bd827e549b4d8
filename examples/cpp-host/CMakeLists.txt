cmake_minimum_required(VERSION 3.24)
project(host CXX)

find_package(VibeJVM 0.1 REQUIRED)
add_executable(host host.cpp)
target_compile_features(host PRIVATE cxx_std_17)
target_link_libraries(host PRIVATE VibeJVM::JVM)
