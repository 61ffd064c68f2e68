efv_module(model LINKS efv_recipe)
