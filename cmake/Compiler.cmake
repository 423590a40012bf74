# How every target of the project is compiled.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_library(spanbridge_options INTERFACE)
target_compile_definitions(spanbridge_options INTERFACE _GNU_SOURCE _FILE_OFFSET_BITS=64 SPB_VERSION="${PROJECT_VERSION}")
target_compile_options(spanbridge_options INTERFACE
    -Wall -Wextra -Wshadow -Wconversion -Wvla -Wformat=2 -Wno-format-nonliteral -Wno-missing-field-initializers
    -fno-math-errno -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
    $<$<COMPILE_LANGUAGE:C>:-Wpedantic -Wstrict-prototypes -Wmissing-prototypes>
    $<$<BOOL:${SPB_WERROR}>:-Werror>)

if(SPB_SANITIZE)
    target_compile_options(spanbridge_options INTERFACE -fsanitize=${SPB_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(spanbridge_options INTERFACE -fsanitize=${SPB_SANITIZE})
elseif(SPB_LTO)
    include(CheckIPOSupported)
    check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE)
endif()
