efv_module(encoder LINKS efv_mixture)
