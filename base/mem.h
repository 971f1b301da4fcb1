/* Allocation. Running out of memory aborts: the wardens then end every job, and the jobs are
 * recovered like those of any crashed worker. Every input is bounded, so no job can cause it. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(ptr, type, member) ((type *)(void *)((char *)(ptr)-offsetof(type, member)))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/* Returns zeroed memory. */
void *mem_new(size_t count, size_t size) __attribute__((returns_nonnull));
/* What is added is not zeroed. */
void *mem_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *mem_strdup(const char *text) __attribute__((returns_nonnull));
