pkg_check_modules(io_libraries REQUIRED IMPORTED_TARGET GLOBAL
                  libjpeg libpng libtiff-4 libwebp libwebpdemux libexif libdeflate libzip expat jansson
                  libutf8proc)

efv_module(io LINKS efv_base PkgConfig::io_libraries csv)
