# The program may use only the public API, so src/ is not on its include path.
set_property(DIRECTORY PROPERTY INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include
             ${CMAKE_CURRENT_BINARY_DIR})
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(efv_cli_objects OBJECT ${sources})
target_link_libraries(efv_cli_objects PUBLIC PkgConfig::jansson m)

# It holds its own copy of the library, so that it starts fast and runs wherever it is put.
add_executable(efv_cli)
target_link_libraries(efv_cli PRIVATE efv_cli_objects efv_job)
set_target_properties(efv_cli PROPERTIES OUTPUT_NAME efv
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(EFV_TESTS) # This twin fails to link if the program calls anything that is not exported.
  add_executable(efv_cli_twin)
  target_link_libraries(efv_cli_twin PRIVATE efv_cli_objects efv_shared)
endif()

# The report's style sheet, as the bytes of a C array.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report.css)
file(READ report.css style HEX)
string(REGEX REPLACE ".." "0x\\0," style ${style})
file(CONFIGURE OUTPUT report.css.inc CONTENT "${style}\n")
