# Each tests/MODULE/test_NAME.c is one cmocka program, linked with the other C files of its folder
# and with that module. A folder's own CMakeLists.txt can add to these targets.

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

foreach(module IN LISTS EFV_MODULES)
  file(GLOB programs CONFIGURE_DEPENDS ${module}/test_*.c)
  file(GLOB helpers CONFIGURE_DEPENDS ${module}/*.c)
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")

  add_library(support_${module} STATIC support.c fake_team.c ${helpers})
  target_include_directories(support_${module} PUBLIC .)
  target_compile_definitions(support_${module} PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(support_${module} PUBLIC efv_${module} PkgConfig::cmocka)
  foreach(program IN LISTS programs)
    get_filename_component(name ${program} NAME_WE)
    add_executable(${name} ${program})
    target_link_libraries(${name} PRIVATE support_${module})
    add_test(NAME ${module}/${name} COMMAND ${name})
  endforeach()
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${module}/CMakeLists.txt)
    add_subdirectory(${module})
  endif()
endforeach()

if(TARGET efv_cuda)
  add_subdirectory(cuda)
endif()
