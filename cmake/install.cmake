# What `cmake --install` puts in place, and the Debian package that `cpack` makes of it.
include(CMakePackageConfigHelpers)

install(TARGETS samsara_program)
install(TARGETS samsara_shared samsara_static EXPORT samsara)
install(FILES api/samsara.h TYPE INCLUDE)
install(FILES scripts/samsara.R DESTINATION ${CMAKE_INSTALL_DATADIR}/samsara)
install(DIRECTORY samples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN "*.1" EXCLUDE)
install(FILES docs/samsara.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/samsara)
write_basic_package_version_file(samsara-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT samsara NAMESPACE samsara:: FILE samsara-config.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/samsara-config-version.cmake DESTINATION ${package_folder})

# The pkg-config file finds the rest from its own place, so the prefix may be chosen when installing.
file(RELATIVE_PATH includes_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM system_libraries PREPEND -l REGEX "^[^/-]" OUTPUT_VARIABLE private_flags)
list(APPEND private_flags ${static_link_options})
list(JOIN private_flags " " private_flags)
configure_file(cmake/samsara.pc.in samsara.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/samsara.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The samsara project")
set(CPACK_PACKAGE_DESCRIPTION "The program, with its prompt, and the library and header for C and C++.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Any build of OpenBLAS would satisfy the linked name, and only this one shares our threads.
list(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0-openmp)
list(JOIN CPACK_DEBIAN_PACKAGE_DEPENDS ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
# These are loaded or run only when a script needs them.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "fonts-liberation, libcairo2, tzdata")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, openmpi-bin")
include(CPack)
