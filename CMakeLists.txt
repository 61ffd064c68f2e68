cmake_minimum_required(VERSION 3.22)
file(STRINGS include/efv/efv.h version_line REGEX "define EFV_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(efv VERSION ${version} LANGUAGES C DESCRIPTION "Exponential family Fisher vectors")

option(EFV_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(EFV_WERROR "Treat warnings as errors" OFF)
set(EFV_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(EFV_MODULES "base;kernel;family;mixture;encoder;io;extractor;vectors;head;recipe;model;job"
    CACHE STRING "Modules to build; each depends only on those before it")

include(cmake/Modules.cmake)
foreach(module IN LISTS EFV_MODULES)
  add_subdirectory(src/${module})
endforeach()

if(job IN_LIST EFV_MODULES)
  add_subdirectory(cli)
  include(cmake/Cuda.cmake)
  include(cmake/Install.cmake)
  if(EFV_TESTS)
    add_subdirectory(bench)
  endif()
endif()

if(EFV_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
