sluice_import_static(nghttp2)
sluice_library(sluice_http2 . sluice_auth sluice_job static::nghttp2)
