sluice_library(sluice_store . sluice_core SQLite::SQLite3)
set_source_files_properties(libpq.cpp postgres.cpp PROPERTIES INCLUDE_DIRECTORIES "${PostgreSQL_INCLUDE_DIRS}")
