# The tests in tests/python compare what this writes with Pillow and NumPy.
add_executable(read_input tools/read_input.c)
target_link_libraries(read_input PRIVATE efv_io)
set_target_properties(read_input PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(job IN_LIST EFV_MODULES)
  add_subdirectory(../fuzz ${PROJECT_BINARY_DIR}/tests/fuzz)
endif()
