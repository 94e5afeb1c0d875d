// Linked into every sanitized program, since a test cluster passes on no environment.
// /srv/prefix is the install, as seen from inside such a cluster.

#define COMMON "log_path=/srv/prefix/reports/report:log_exe_name=1"

// The leak check traces its own process, which fails once that has changed its user.
extern "C" const char* __asan_default_options() { return COMMON ":detect_leaks=0"; }

extern "C" const char* __ubsan_default_options() { return COMMON ":print_stacktrace=1"; }

extern "C" const char* __tsan_default_options() { return COMMON; }
