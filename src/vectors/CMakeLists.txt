efv_module(vectors LINKS efv_extractor)
