# `cmake --install` gives the library, its headers and a package for find_package(votefield).
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/votefield)

install(TARGETS votefield EXPORT votefieldTargets)
install(DIRECTORY cpp/include/ DESTINATION include)
install(EXPORT votefieldTargets NAMESPACE votefield:: DESTINATION ${package_dir})
write_basic_package_version_file(votefieldConfigVersion.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/votefieldConfig.cmake votefieldConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/votefieldConfig.cmake
              ${PROJECT_BINARY_DIR}/votefieldConfigVersion.cmake
        DESTINATION ${package_dir})
