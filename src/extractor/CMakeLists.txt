pkg_check_modules(lapacke REQUIRED IMPORTED_TARGET GLOBAL lapacke)
efv_module(extractor LINKS efv_family efv_io PkgConfig::lapacke)
