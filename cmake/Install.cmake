# What `cmake --install` installs, and the Debian package that `cpack` makes of it.

set(CMAKE_INSTALL_DOCDIR share/doc/sepset)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME programs)
include(GNUInstallDirs)

install(TARGETS sepset sepset-agent)
# Not with the manual, which slim container images leave out.
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/sepset PATTERN *.key EXCLUDE)
install(DIRECTORY proto/sepset DESTINATION ${CMAKE_INSTALL_DATADIR}/sepset/proto
        FILES_MATCHING PATTERN *.proto)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
# systemd looks in lib, whatever the platform's folder for libraries is.
install(FILES deploy/systemd/sepset-agent.service DESTINATION lib/systemd/system)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME sepset.conf)

# The library and its CMake package. The Debian package leaves them out, and so needs no Abseil.
include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Sepset)
write_basic_package_version_file(SepsetConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS sepset_shared EXPORT SepsetTargets LIBRARY COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/sepset TYPE INCLUDE COMPONENT library)
install(EXPORT SepsetTargets NAMESPACE Sepset:: DESTINATION ${package} COMPONENT library)
install(FILES cmake/SepsetConfig.cmake ${PROJECT_BINARY_DIR}/SepsetConfigVersion.cmake
        DESTINATION ${package} COMPONENT library)

# What python/hatch_build.py puts into the wheel.
if(SEPSET_PYTHON)
  install(TARGETS sepset sepset-agent sepset_native
          RUNTIME DESTINATION bin COMPONENT python EXCLUDE_FROM_ALL
          LIBRARY DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ${PROJECT_NAME} programs /)
set(CPACK_PACKAGE_NAME sepset)
set(CPACK_PACKAGE_CONTACT "The Sepset maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION
    "Each vendor runs an agent that keeps its part of a Bayesian network private.
The agents exchange beliefs about the variables that they share, and get the
answers that one central model would give. This package holds the agent and
the coordinator.")
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/deploy/debian/permissions.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS graphviz)
# For postinst. A container gets the small package, and a host with systemd needs nothing more.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "systemd-standalone-sysusers | systemd-sysusers | systemd")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${PROJECT_SOURCE_DIR}/deploy/debian/postinst ${PROJECT_SOURCE_DIR}/deploy/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
