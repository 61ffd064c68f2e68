efv_module(extractor LINKS efv_family efv_io)
