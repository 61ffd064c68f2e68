efv_module(classify LINKS efv_base)
