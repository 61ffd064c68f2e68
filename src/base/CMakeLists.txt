find_package(Threads REQUIRED)
efv_module(base LINKS Threads::Threads m ${CMAKE_DL_LIBS})
