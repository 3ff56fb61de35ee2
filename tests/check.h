/* Unit tests. A file is a list of TEST(name) { ... }; a failed check ends its test. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* Freed after each test. */
extern struct arena test_arena;

#define TEST(name)                                                     \
	static void test_##name(void);                                 \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		test_register(#name, test_##name);                     \
	}                                                              \
	static void test_##name(void)

#define CHECK(condition) ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, "%s", #condition))
#define CHECK_NEAR(actual, expected, tolerance)                                                 \
	check_near(__FILE__, __LINE__, #actual, (long double)(actual), (long double)(expected), \
	           tolerance)
#define CHECK_EQUAL(actual, expected) CHECK_NEAR(actual, expected, 0)
#define CHECK_TEXT(actual, expected) check_text(__FILE__, __LINE__, actual, expected)
/* The call succeeds; the call fails, and its message holds these words. */
#define CHECK_OK(call) check_outcome(__FILE__, __LINE__, call, NULL)
#define CHECK_FAILS(call, words) check_outcome(__FILE__, __LINE__, call, words)

/* The same sequence in every test and every run. */
uint64_t random_below(uint64_t limit);
double random_fraction(void);
_Noreturn void test_skip(const char *why);

void test_register(const char *name, void (*run)(void));
_Noreturn void test_fail(const char *file, int line, const char *format, ...) PRINTF_LIKE(3);
void check_near(const char *file, int line, const char *what, long double actual,
                long double expected, double tolerance);
void check_text(const char *file, int line, const char *actual, const char *expected);
void check_outcome(const char *file, int line, int outcome, const char *words);
