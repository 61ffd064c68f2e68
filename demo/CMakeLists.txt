add_executable(efv_sample sample.c materials.c)
target_link_libraries(efv_sample PRIVATE efv_io m)
set_target_properties(efv_sample PROPERTIES OUTPUT_NAME efv-sample
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
