# `cpack` in the build folder makes a .deb. dpkg-shlibdeps works out its dependencies.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The spanbridge project" CACHE STRING "The Maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION
    "The spanbridge program, and the library and headers of its C API. They send
traces under the gen_ai conventions to any OTLP backend, and withhold prompts
and other content unless told otherwise.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
