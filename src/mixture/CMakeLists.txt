efv_module(mixture LINKS efv_family)
