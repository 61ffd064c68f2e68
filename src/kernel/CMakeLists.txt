efv_module(kernel LINKS efv_base)
