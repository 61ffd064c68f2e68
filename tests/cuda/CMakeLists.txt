# The tests of the CPU's back end run again on the GPU, and skip where there is none.

add_executable(test_device test_device.c)
target_include_directories(test_device PRIVATE ../kernel ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(test_device PRIVATE support_kernel)
add_dependencies(test_device efv_cuda)
# The library looks for the module beside the program.
file(CREATE_LINK ../libefv_cuda.so ${PROJECT_BINARY_DIR}/tests/libefv_cuda.so SYMBOLIC)
set_target_properties(test_device PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

foreach(name test_device test_pass test_hard_cases test_em test_encoders test_invariance test_svm)
  add_test(NAME cuda/${name} COMMAND ${name})
  set_tests_properties(cuda/${name} PROPERTIES ENVIRONMENT EFV_TEST_DEVICE=cuda SKIP_RETURN_CODE 77)
endforeach()
