#include "check.h"

#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

struct test {
	const char *name;
	void (*run)(void);
};

struct arena test_arena;
static struct arena registry;
static struct test *tests;
static size_t test_count;
static const char *current;
static jmp_buf leave_test;
static bool any_failed;

void test_register(const char *name, void (*run)(void))
{
	*ARENA_PUSH(&registry, tests, test_count) = (struct test){name, run};
}

void test_fail(const char *file, int line, const char *format, ...)
{
	va_list args;

	printf("FAIL %s\n    %s:%d: ", current, file, line);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	any_failed = true;
	longjmp(leave_test, 1);
}

void test_skip(const char *why)
{
	printf("skip %s: %s\n", current, why);
	longjmp(leave_test, 1);
}

void check_near(const char *file, int line, const char *what, long double actual,
                long double expected, double tolerance)
{
	if (!(fabsl(actual - expected) <= tolerance))
		test_fail(file, line, "%s is %.20Lg, not %.20Lg", what, actual, expected);
}

void check_text(const char *file, int line, const char *actual, const char *expected)
{
	if (!actual || strcmp(actual, expected))
		test_fail(file, line, "got '%s', not '%s'", actual ? actual : "(null)", expected);
}

void check_outcome(const char *file, int line, int outcome, const char *words)
{
	if (outcome < 0 && !(words && strstr(error_message(), words)))
		test_fail(file, line, "failed with '%s'", error_message());
	if (outcome >= 0 && words)
		test_fail(file, line, "succeeded, but should fail with '%s'", words);
}

double random_fraction(void)
{
	return drand48();
}

uint64_t random_below(uint64_t limit)
{
	return ((uint64_t)(uint32_t)mrand48() << 32 | (uint32_t)mrand48()) % limit;
}

static void run_test(const struct test *test)
{
	current = test->name;
	srand48(1);
	if (!setjmp(leave_test)) {
		test->run();
		printf("ok %s\n", current);
	}
	fflush(stdout);
	arena_free(&test_arena);
}

int main(void)
{
	for (size_t i = 0; i < test_count; i++)
		run_test(&tests[i]);
	arena_free(&registry);
	return any_failed;
}
