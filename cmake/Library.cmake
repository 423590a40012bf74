# The shared library. A project that adds this one as a subdirectory links it as spanbridge::spanbridge.
add_library(spanbridge SHARED)
add_library(spanbridge::spanbridge ALIAS spanbridge)
target_link_libraries(spanbridge PRIVATE spanbridge_core)
target_include_directories(spanbridge INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# The soname changes only when a program built against an earlier release would break.
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(spanbridge PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})
# nodelete: gRPC's threads can outlive an exporter, so dlclose must not take their code away.
target_link_options(spanbridge PRIVATE
    LINKER:--version-script=${exports} LINKER:--as-needed LINKER:--gc-sections LINKER:-z,nodelete)
