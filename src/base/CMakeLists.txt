find_package(Threads REQUIRED)
efv_module(base LINKS Threads::Threads m ${CMAKE_DL_LIBS})
# At -O2, GCC does not vectorise the conversions between types.
set_source_files_properties(array.c PROPERTIES COMPILE_OPTIONS "${kernel_optimization}")
