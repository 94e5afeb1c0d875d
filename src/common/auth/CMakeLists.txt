# Nettle hashes for the commands, since starting OpenSSL 3 would cost more than the rest of a call.
sluice_import_static(munge)
sluice_import_static(nettle)
sluice_library(sluice_auth . sluice_config static::munge static::nettle Threads::Threads)
