efv_module(job LINKS efv_model)
