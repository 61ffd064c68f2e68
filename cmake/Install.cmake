# The shared and static libraries, and what `cmake --install` puts where.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Those who use the installed files do not know the modules' imported targets, so they get the
# libraries' full paths. With -L and -l instead, one library's folder could supply another in a
# version that does not match the headers.
get_property(system_libraries GLOBAL PROPERTY EFV_SYSTEM_LIBRARIES)
set(system_flags "")
foreach(library IN LISTS system_libraries)
  if(library MATCHES "^PkgConfig::(.+)")
    get_property(paths TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
    list(APPEND system_flags ${paths} ${${CMAKE_MATCH_1}_LDFLAGS_OTHER})
  elseif(library STREQUAL "Threads::Threads")
    list(APPEND system_flags -pthread)
  elseif(library MATCHES "::")
    message(FATAL_ERROR "Find ${library} with pkg_check_modules(GLOBAL), so that its path is known")
  else()
    list(APPEND system_flags ${library})
  endif()
endforeach()
list(TRANSFORM system_flags PREPEND -l REGEX "^[^-/]")
list(REMOVE_DUPLICATES system_flags)

get_property(objects GLOBAL PROPERTY EFV_OBJECTS)
add_library(efv_shared SHARED ${objects})
add_library(efv_static STATIC ${objects})
foreach(target efv_shared efv_static)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME efv LINKER_LANGUAGE C)
  target_link_libraries(${target} PRIVATE ${system_flags})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  foreach(module IN LISTS EFV_MODULES)
    add_dependencies(${target} efv_${module})
  endforeach()
endforeach()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(efv_shared PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
  if(NOT EFV_SANITIZE)
    target_link_options(efv_shared PRIVATE LINKER:--no-undefined)
  endif()
endif()

if(SKBUILD)
  install(TARGETS efv_shared DESTINATION efv COMPONENT wheel)
  install(DIRECTORY include DESTINATION efv COMPONENT wheel)
  install(TARGETS efv_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
  if(TARGET efv_cuda) # for the library, and for the program
    install(TARGETS efv_cuda DESTINATION efv COMPONENT wheel)
    install(TARGETS efv_cuda DESTINATION ${SKBUILD_DATA_DIR}/lib/efv COMPONENT wheel)
  endif()
  return()
endif()

# Before 1.0, each minor version may change the binary interface.
set_target_properties(efv_shared PROPERTIES EXPORT_NAME efv VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(efv_static PROPERTIES EXPORT_NAME static)
install(TARGETS efv_shared efv_static EXPORT efv)
install(DIRECTORY include/efv TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(TARGET efv_cli)
  install(TARGETS efv_cli)
  install(FILES cli/efv.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
foreach(module efv_mpi efv_cuda)
  if(TARGET ${module})
    install(TARGETS ${module} DESTINATION lib/efv) # where the program looks
    if(CMAKE_INSTALL_LIBDIR MATCHES "/") # too deep for the library to look there
      install(TARGETS ${module} DESTINATION ${CMAKE_INSTALL_LIBDIR})
    endif()
  endif()
endforeach()

install(EXPORT efv NAMESPACE efv:: FILE efvConfig.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/efv)
write_basic_package_version_file(efvConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/efvConfigVersion.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/efv)

# Paths are relative to the file, so that `cmake --install --prefix` and moving the tree both work.
file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN system_flags " " private_flags)
file(CONFIGURE OUTPUT efv.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@libdir_to_includedir@

Name: efv
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lefv
Libs.private: @private_flags@
]])
install(FILES ${PROJECT_BINARY_DIR}/efv.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
