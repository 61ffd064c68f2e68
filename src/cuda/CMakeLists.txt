# libefv_cuda.so, which the library loads when a context asks for a GPU.

file(GLOB sources CONFIGURE_DEPENDS *.c *.cu)
add_library(efv_cuda MODULE ${sources})
target_link_libraries(efv_cuda PRIVATE efv_base CUDA::cuda_driver CUDA::cublas)
target_compile_options(efv_cuda PRIVATE
  "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${EFV_WERROR}>>:--Werror=all-warnings>")
# It has its own copy of src/base and of CUDA's runtime, and shows neither.
target_link_options(efv_cuda PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
# Otherwise CMake would pad the search path with empty entries, which mean the working directory.
set_target_properties(efv_cuda PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
set_target_properties(efv_cuda PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
add_dependencies(efv_cli efv_cuda)
