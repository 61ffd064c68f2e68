# Builds src/cuda where there is a toolkit for it.

if(EFV_SANITIZE OR SKBUILD OR CMAKE_CROSSCOMPILING)
  set(by_default OFF)
else()
  set(by_default ON)
endif()
option(EFV_CUDA "Build the CUDA module if nvcc is found" ${by_default})
if(NOT EFV_CUDA)
  return()
endif()

find_package(CUDAToolkit 12 QUIET)
if(TARGET CUDA::cublas AND TARGET CUDA::cuda_driver)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(NOT CMAKE_CUDA_COMPILER OR NOT TARGET CUDA::cublas)
  set(needs "The CUDA module needs a toolkit of version 12 or later, with cuBLAS and nvcc on the PATH")
  if(SKBUILD) # where it was asked for
    message(FATAL_ERROR "${needs}")
  endif()
  message(STATUS "${needs}; leaving it out")
  return()
endif()

# A driver older than the toolkit cannot compile its PTX, so Ampere, Ada and Hopper get machine code.
# Later GPUs compile the PTX for 9.0 when they first load the module.
if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-real 86-real 89-real 90 CACHE STRING "GPUs to compile for")
endif()
enable_language(CUDA)
add_subdirectory(src/cuda)
