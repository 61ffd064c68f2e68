efv_module(head LINKS efv_vectors efv_io efv_encoder)
