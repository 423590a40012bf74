# Each tests/unit/NAME_test.c is a cmocka program. The tests of the whole program are in Python.
pkg_check_modules(SPB_CMOCKA REQUIRED IMPORTED_TARGET cmocka)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE spanbridge_units PkgConfig::SPB_CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
endforeach()

# An archive, so that each test links only what it uses.
add_library(spanbridge_units STATIC)
target_link_libraries(spanbridge_units PUBLIC spanbridge_core)

include(api/Tests.cmake)

add_subdirectory(fuzz)
