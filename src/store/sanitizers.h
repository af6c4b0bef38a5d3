#pragma once

// Tells ASan which parts of our own heap are free, and its leak check that the rest may hold the only pointer to memory
// from malloc. The macros expand to nothing in other builds.

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

#ifdef FLYWHEEL_SANITIZE
#include <sanitizer/lsan_interface.h>
#define FW_SCAN_FOR_POINTERS(address, size) __lsan_register_root_region(address, size)
#define FW_STOP_SCANNING_FOR_POINTERS(address, size) __lsan_unregister_root_region(address, size)
#else
#define FW_SCAN_FOR_POINTERS(address, size) ((void)(address), (void)(size))
#define FW_STOP_SCANNING_FOR_POINTERS(address, size) ((void)(address), (void)(size))
#endif
