# What `cmake --install` puts in place. The installed tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS spanbridge_program)
install(TARGETS spanbridge EXPORT spanbridge)
install(DIRECTORY include/spanbridge TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES README.md CHANGELOG.md TYPE DOC OPTIONAL)
install(DIRECTORY docs examples contrib TYPE DOC USE_SOURCE_PERMISSIONS OPTIONAL PATTERN __pycache__ EXCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/spanbridge)
write_basic_package_version_file(spanbridgeConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT spanbridge NAMESPACE spanbridge:: FILE spanbridgeConfig.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/spanbridgeConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" prefix_from_pkgconfig ${prefix_from_pkgconfig})
file(RELATIVE_PATH include_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/spanbridge.pc.in spanbridge.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/spanbridge.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The program writes these itself, from the rows behind --help.
set(manual ${PROJECT_BINARY_DIR}/manual)
file(MAKE_DIRECTORY ${manual})
add_custom_command(OUTPUT ${manual}/spanbridge.1.gz ${manual}/spanbridge ${manual}/_spanbridge
    COMMAND spanbridge_program manual man > spanbridge.1
    COMMAND gzip -9nf spanbridge.1
    COMMAND spanbridge_program manual bash > spanbridge
    COMMAND spanbridge_program manual zsh > _spanbridge
    DEPENDS spanbridge_program WORKING_DIRECTORY ${manual} COMMENT "Writing the manual page and the completions")
add_custom_target(spanbridge_manual ALL DEPENDS ${manual}/spanbridge.1.gz)
install(FILES ${manual}/spanbridge.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${manual}/spanbridge DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Debian's zsh looks in vendor-completions under /usr, and in site-functions under /usr/local.
install(CODE "
    set(zsh_folder site-functions)
    if(CMAKE_INSTALL_PREFIX MATCHES \"^/usr/?$\" AND EXISTS /etc/debian_version)
        set(zsh_folder vendor-completions)
    endif()
    get_filename_component(data \"${CMAKE_INSTALL_DATADIR}\" ABSOLUTE BASE_DIR \"\${CMAKE_INSTALL_PREFIX}\")
    file(INSTALL \"${manual}/_spanbridge\" DESTINATION \"\${data}/zsh/\${zsh_folder}\")")
