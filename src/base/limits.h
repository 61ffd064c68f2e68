/* Sizes past which input is refused before anything is allocated for it. */
#pragma once

enum {
    EFV_MAX_PIXELS = 500000000,        /* of an image as stored */
    EFV_MAX_WORKING_PIXELS = 64000000, /* of an image as described */
    EFV_MAX_DIMENSION = 65536,         /* of a descriptor */
    EFV_MAX_PCA_DIMENSION = 4096,      /* of a descriptor that goes into PCA */
    EFV_MAX_COMPONENTS = 65536,
    EFV_MAX_VECTOR = 1 << 28, /* entries of an encoded vector */
    EFV_MAX_CLASSES = 65536,
    EFV_MAX_CHANNELS = 16,
    EFV_MAX_NESTING = 64, /* of folders and XML elements */
    EFV_MAX_THREADS = 1024
};
