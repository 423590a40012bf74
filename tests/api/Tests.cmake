# The programs that the Python tests in this folder run. They lie beside spanbridge.
function(spb_test_program name source)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE spanbridge_options Threads::Threads ${ARGN})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

spb_test_program(first_trace ${PROJECT_SOURCE_DIR}/examples/first_trace.c spanbridge::spanbridge)
if(SPB_SANITIZE MATCHES thread)
    # ThreadSanitizer finds the suppressions for gRPC (export/grpc.c) only in an executable.
    spb_test_program(api_driver ${CMAKE_CURRENT_LIST_DIR}/driver.c spanbridge_core)
else()
    spb_test_program(api_driver ${CMAKE_CURRENT_LIST_DIR}/driver.c spanbridge::spanbridge)
endif()

spb_test_program(allocation_sweep ${CMAKE_CURRENT_LIST_DIR}/sweep.c spanbridge_core)
# The last two are the forms of `new` that simdjson uses.
foreach(allocator malloc calloc realloc strdup _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t)
    target_link_options(allocation_sweep PRIVATE LINKER:--wrap=${allocator})
endforeach()
