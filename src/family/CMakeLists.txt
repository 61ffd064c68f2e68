efv_module(family LINKS efv_kernel)
# The functions of a record have fixed signatures, and each family needs only some of the arguments.
target_compile_options(efv_family PRIVATE -Wno-unused-parameter)
