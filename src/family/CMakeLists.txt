efv_module(family LINKS efv_kernel)
