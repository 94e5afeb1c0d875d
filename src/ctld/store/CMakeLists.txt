sluice_library(sluice_store . sluice_core SQLite::SQLite3 PostgreSQL::PostgreSQL)
