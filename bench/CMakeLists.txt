# The benchmark's own programs. bench/run.py builds them against the `peer` conda-forge environment.
cmake_minimum_required(VERSION 3.20)
project(spanbridge_bench C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
add_compile_options(-O3 -march=native -Wall -Wextra)
add_compile_definitions(NDEBUG)

find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(opentelemetry-cpp CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_library(NGHTTP2 nghttp2 REQUIRED)
find_library(PCRE2 pcre2-8 REQUIRED)

add_executable(measure measure.c)

add_executable(sink sink/main.cpp sink/count.cpp sink/http1.cpp sink/http2.cpp)
target_link_libraries(sink OpenSSL::SSL Threads::Threads ZLIB::ZLIB ${NGHTTP2})

add_executable(peer peer/main.cpp peer/exporter.cpp peer/redactor.cpp peer/span_tree.cpp peer/step_list.cpp)
target_link_libraries(peer opentelemetry-cpp::otlp_grpc_exporter opentelemetry-cpp::otlp_http_exporter
                      simdjson::simdjson OpenSSL::Crypto ${PCRE2})
