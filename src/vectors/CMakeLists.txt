efv_module(vectors LINKS efv_kernel)
