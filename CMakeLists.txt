cmake_minimum_required(VERSION 3.21)
project(spanbridge VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Turns the step records of LLM applications into OpenTelemetry spans")

option(SPB_WITH_GRPC "Speak OTLP over gRPC" ON)
option(SPB_BUILD_TESTS "Build the C tests" OFF)
option(SPB_WERROR "Treat warnings as errors" OFF)
option(SPB_LTO "Optimise across files in a release build" ON)
set(SPB_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

# Each folder's sources, in the order in which they may include each other.
function(spb_sources_of variable)
    list(TRANSFORM ARGN REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0/*.c" OUTPUT_VARIABLE patterns)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
    set(${variable} ${sources} PARENT_SCOPE)
endfunction()
spb_sources_of(library_sources base model json genai formats policy otlp export pipeline api)
spb_sources_of(program_sources view serve replay cli)

# The program, the shared library and the tests all link these objects.
add_library(spanbridge_core OBJECT ${library_sources} src/json/simd_parser.cpp)
target_include_directories(spanbridge_core PUBLIC src include)
target_link_libraries(spanbridge_core PUBLIC spanbridge_options spanbridge_dependencies)

add_executable(spanbridge_program ${program_sources})
set_target_properties(spanbridge_program PROPERTIES OUTPUT_NAME spanbridge)
target_link_libraries(spanbridge_program PRIVATE spanbridge_core PkgConfig::SPB_PROGRAM_LIBRARIES)

include(cmake/Page.cmake)
include(cmake/Library.cmake)

if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Install.cmake)
    include(cmake/Package.cmake)
else()
    set_target_properties(spanbridge_program PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(SPB_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
