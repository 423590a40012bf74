# scripts/fuzz builds and runs the fuzzer. Every build replays the inputs that are kept.
add_executable(fuzz_replay replay.c targets.c pipeline.c)
target_link_libraries(fuzz_replay PRIVATE spanbridge_units)
add_test(NAME fuzz_inputs COMMAND fuzz_replay ${CMAKE_CURRENT_SOURCE_DIR}/inputs)

if(SPB_SANITIZE MATCHES "fuzzer")
    add_executable(fuzzer libfuzzer.c targets.c pipeline.c)
    target_link_libraries(fuzzer PRIVATE spanbridge_units -fsanitize=fuzzer)
endif()
