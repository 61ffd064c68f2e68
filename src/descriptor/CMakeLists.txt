pkg_check_modules(lapacke REQUIRED IMPORTED_TARGET GLOBAL lapacke)
efv_module(descriptor LINKS efv_kernel PkgConfig::lapacke)
