sluice_library(sluice_rpc . sluice_store sluice_filter sluice_metrics sluice_link sluice_daemon sluice_tls
               sluice_http2)
