// Included ahead of each of QuickJS's files.

#include <time.h>
#include <wasi/api.h>

// QuickJS checks its stack only where it does not know that it is on WASI. All else that it does
// for WASI it does for glibc too.
#undef __wasi__
#define __GLIBC__ 2

// wasi-libc knows no time zones; see src/zone.rs.
struct tm *local_offset(const time_t *time, struct tm *out);
#define localtime_r local_offset
