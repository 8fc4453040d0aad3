# What `cmake --install` installs: the components `programs`, `PROGRAM_completions` and `library`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# dstrain keeps using the LibTorch that it was built with.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# pip puts the programs on the PATH of its environment.
if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
endif()

function(dskit_install_program name)
  install(TARGETS ${name} COMPONENT programs)
  set(shells bash fish zsh)
  set(folders bash-completion/completions fish/vendor_completions.d zsh/site-functions)
  set(files ${name} ${name}.fish _${name})
  foreach(shell folder file IN ZIP_LISTS shells folders files)
    set(script ${CMAKE_CURRENT_BINARY_DIR}/completion.${shell})
    install(CODE "execute_process(COMMAND [[$<TARGET_FILE:${name}>]] --completion ${shell}
      OUTPUT_FILE [[${script}]] COMMAND_ERROR_IS_FATAL ANY)" COMPONENT ${name}_completions)
    install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${file}
      COMPONENT ${name}_completions)
  endforeach()
endfunction()

# The package `dskit`, whose target dskit::formats reads and writes datasets and records.
function(dskit_install_library)
  set(headers ${CMAKE_INSTALL_INCLUDEDIR}/dskit)
  set(package ${CMAKE_INSTALL_LIBDIR}/cmake/dskit)
  set_target_properties(dskit_base PROPERTIES EXPORT_NAME base INTERFACE_COMPILE_FEATURES cxx_std_23)
  set_target_properties(dskit_formats PROPERTIES EXPORT_NAME formats)
  install(TARGETS dskit_base dskit_formats EXPORT dskit
    ARCHIVE COMPONENT library INCLUDES DESTINATION ${headers})
  install(DIRECTORY base formats ${PROJECT_BINARY_DIR}/generated/formats
    DESTINATION ${headers} COMPONENT library FILES_MATCHING PATTERN *.h)
  install(EXPORT dskit NAMESPACE dskit:: FILE dskitTargets.cmake DESTINATION ${package} COMPONENT library)
  set(version ${PROJECT_BINARY_DIR}/dskitConfigVersion.cmake)
  write_basic_package_version_file(${version} COMPATIBILITY SameMinorVersion)
  install(FILES cmake/dskitConfig.cmake cmake/Dependencies.cmake ${version}
    DESTINATION ${package} COMPONENT library)
endfunction()
