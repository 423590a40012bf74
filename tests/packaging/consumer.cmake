# The CMakeLists.txt of a separate C project. It fetches spanbridge if it is given a REPOSITORY.
cmake_minimum_required(VERSION 3.21)
project(consumer C)

if(REPOSITORY)
    include(FetchContent)
    FetchContent_Declare(spanbridge GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
    FetchContent_MakeAvailable(spanbridge)
else()
    find_package(spanbridge 0.1 REQUIRED)
endif()

add_executable(consumer first_trace.c)
target_link_libraries(consumer PRIVATE spanbridge::spanbridge)
