# The distribution's libraries, and the code that protobuf-c generates from proto/.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(simdjson REQUIRED)
find_library(SPB_DEFLATE deflate REQUIRED)
find_program(SPB_PROTOC protoc REQUIRED)
pkg_check_modules(SPB_LIBRARIES REQUIRED IMPORTED_TARGET
    libcurl>=7.84 libprotobuf-c libcjson libxxhash zlib libzstd libarchive libpcre2-8 sqlite3 libcrypto)
pkg_check_modules(SPB_PROGRAM_LIBRARIES REQUIRED IMPORTED_TARGET libmicrohttpd gnutls)

# Spans have our own writer and reader (docs/architecture.md); protobuf-c serves the answers around them.
set(protos google/rpc/status opentelemetry/proto/common/v1/common opentelemetry/proto/resource/v1/resource
           opentelemetry/proto/trace/v1/trace opentelemetry/proto/collector/trace/v1/trace_service)
set(generated ${PROJECT_BINARY_DIR}/generated)
list(TRANSFORM protos REPLACE ".+" "${PROJECT_SOURCE_DIR}/proto/\\0.proto" OUTPUT_VARIABLE proto_files)
list(TRANSFORM protos REPLACE ".+" "${generated}/\\0.pb-c.c" OUTPUT_VARIABLE proto_sources)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${proto_sources} DEPENDS ${proto_files}
    COMMAND ${SPB_PROTOC} --proto_path=${PROJECT_SOURCE_DIR}/proto --c_out=${generated} ${proto_files})
add_library(spanbridge_proto STATIC ${proto_sources})
target_include_directories(spanbridge_proto SYSTEM PUBLIC ${generated})

add_library(spanbridge_dependencies INTERFACE)
target_link_libraries(spanbridge_dependencies INTERFACE
    spanbridge_proto PkgConfig::SPB_LIBRARIES simdjson::simdjson ${SPB_DEFLATE} Threads::Threads m)

# Where xxHash has it, it picks the processor's widest instructions when the program starts.
include(CheckLibraryExists)
check_library_exists(xxhash XXH3_128bits_dispatch "" SPB_XXHASH_DISPATCH)
target_compile_definitions(spanbridge_dependencies INTERFACE $<$<BOOL:${SPB_XXHASH_DISPATCH}>:SPB_XXHASH_DISPATCH>)

if(SPB_WITH_GRPC)
    # Not through pkg-config, which would name some fifty libraries that gRPC loads by itself.
    find_library(SPB_GRPC grpc REQUIRED)
    find_library(SPB_GPR gpr REQUIRED)
    target_link_libraries(spanbridge_dependencies INTERFACE ${SPB_GRPC} ${SPB_GPR})
    target_compile_definitions(spanbridge_dependencies INTERFACE SPB_WITH_GRPC)
endif()
