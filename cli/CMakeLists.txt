file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(efv_cli ${sources})
# libresolv has the C library's base64 encoder.
target_link_libraries(efv_cli PRIVATE efv_job resolv ${CMAKE_DL_LIBS})
set_target_properties(efv_cli PROPERTIES OUTPUT_NAME efv
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_package(MPI COMPONENTS C)
if(MPI_FOUND)
  add_library(efv_mpi MODULE mpi/module.c)
  target_link_libraries(efv_mpi PRIVATE MPI::MPI_C)
  set_target_properties(efv_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(efv_cli efv_mpi)
endif()

# The report's style sheet, as the bytes of a C array.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report.css)
file(READ report.css style HEX)
string(REGEX REPLACE ".." "0x\\0," style ${style})
file(CONFIGURE OUTPUT report.css.inc CONTENT "${style}\n")
target_include_directories(efv_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_subdirectory(${PROJECT_SOURCE_DIR}/demo ${PROJECT_BINARY_DIR}/demo)
