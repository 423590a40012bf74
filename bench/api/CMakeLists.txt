# The peer of the `api` scenarios. ours.c is built by the scenario, against the library under test.
cmake_minimum_required(VERSION 3.20)
project(spanbridge_api_peer C CXX)

find_package(opentelemetry-cpp CONFIG REQUIRED)
add_executable(api_peer peer.cpp)
target_compile_features(api_peer PRIVATE cxx_std_20)
target_compile_options(api_peer PRIVATE -O3 -march=native -Wall -Wextra -DNDEBUG)
target_link_libraries(api_peer opentelemetry-cpp::otlp_grpc_exporter opentelemetry-cpp::otlp_http_exporter
                      opentelemetry-cpp::trace)
