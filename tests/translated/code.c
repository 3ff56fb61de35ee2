/* usage: code SCENE. The ways in which an x86-64 program changes its code, or places it. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenes.h"

enum { PAGE = 4096, RW = PROT_READ | PROT_WRITE, RX = PROT_READ | PROT_EXEC, RWX = RW | RX };

static uint8_t *map_at(void *address, size_t size, int protection)
{
	void *pages = mmap(address, size, protection,
	                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0),
	                   -1, 0);

	MUST(pages != MAP_FAILED);
	return pages;
}

/* mov $value, %eax; ret */
static void write_function(uint8_t *code, int value)
{
	code[0] = 0xb8;
	memcpy(code + 1, &value, sizeof value);
	code[5] = 0xc3;
}

static __attribute__((noinline)) int call(const uint8_t *code)
{
	return ((int (*)(void))code)();
}

/* Calls it often enough that a translator may take it for settled. */
static void show(const uint8_t *code)
{
	long sum = 0;

	for (int i = 0; i < 200; i++)
		sum += call(code);
	printf("%ld\n", sum);
}

static void in_place(void)
{
	uint8_t *code = map_at(NULL, PAGE, RWX);

	/* The function at 0 jumps to the one that changes. */
	memcpy(code, (uint8_t[]){0xeb, 62}, 2);
	for (int i = 0; i < 50; i++) {
		write_function(code + 64, i);
		show(code);
	}
}

/* The first instruction changes the second, as x86 allows. */
static void next_instruction(void)
{
	uint8_t *code = map_at(NULL, PAGE, RWX);

	memcpy(code, (uint8_t[]){0xfe, 0x05, 1, 0, 0, 0}, 6); /* incb 1(%rip) */
	write_function(code + 6, 0);
	show(code);
}

/* The same through a register. */
static void next_instruction_indirectly(void)
{
	uint8_t *code = map_at(NULL, PAGE, RWX);

	/* lea 3(%rip), %rax; incb (%rax) */
	memcpy(code, (uint8_t[]){0x48, 0x8d, 0x05, 3, 0, 0, 0, 0xfe, 0x00}, 9);
	write_function(code + 9, 0);
	show(code);
}

static void by_system_call(void)
{
	uint8_t *code = map_at(NULL, PAGE, RWX), bytes[6];
	int ends[2];

	MUST(pipe(ends) == 0);
	for (int i = 0; i < 5; i++) {
		write_function(bytes, i);
		MUST(write(ends[1], bytes, 6) == 6 && read(ends[0], code, 6) == 6);
		show(code);
	}
}

static void second_mapping(void)
{
	const int file = memfd_create("code", 0);

	MUST(ftruncate(file, PAGE) == 0);

	uint8_t *code = mmap(NULL, PAGE, RX, MAP_SHARED, file, 0);
	uint8_t *data = mmap(NULL, PAGE, RW, MAP_SHARED, file, 0);

	for (int i = 0; i < 50; i++) {
		write_function(data, i);
		show(code);
	}
}

/* The file is shorter than its mapping, so a read past the function would raise SIGBUS. */
static void end_of_file(void)
{
	const int file = memfd_create("code", 0);

	MUST(ftruncate(file, PAGE) == 0);

	uint8_t *code = mmap(NULL, 2L * PAGE, RWX, MAP_SHARED, file, 0);

	write_function(code + PAGE - 6, 1);
	show(code + PAGE - 6);
}

static void protection_flips(void)
{
	uint8_t *code = map_at(NULL, PAGE, RW);

	for (int i = 0; i < 50; i++) {
		MUST(mprotect(code, PAGE, RW) == 0);
		write_function(code, i);
		MUST(mprotect(code, PAGE, RX) == 0);
		show(code);
	}
}

int own_function(void);
__asm__(".text\n own_function: mov $1, %eax\n ret\n");

static void through_proc_mem(void)
{
	const int memory = open("/proc/self/mem", O_RDWR);
	const off_t value = (off_t)own_function + 1;

	for (int i = 0; i < 6; i++) {
		show((uint8_t *)own_function);
		if (i % 2)
			MUST(pwrite(memory, &i, 1, value) == 1);
		else
			MUST(lseek(memory, value, SEEK_SET) == value && write(memory, &i, 1) == 1);
	}
}

static int open_new_file(void)
{
	const int file = (unlink("file"), open("file", O_RDWR | O_CREAT, 0600));

	MUST(ftruncate(file, PAGE) == 0);
	return file;
}

static uint8_t *map_file_privately(int protection)
{
	uint8_t *code = mmap(NULL, PAGE, protection, MAP_PRIVATE, open("file", O_RDONLY), 0);

	MUST(code != MAP_FAILED);
	return code;
}

/* The descriptor is older than the mapping, which is not executable at first. */
static void written_file(void)
{
	const int file = open_new_file();
	uint8_t bytes[6], *code = NULL;

	for (int i = 0; i < 5; i++) {
		write_function(bytes, i);
		MUST(pwrite(file, bytes, 6, 0) == 6);
		if (!code)
			MUST(mprotect(code = map_file_privately(PROT_READ), PAGE, RX) == 0);
		show(code);
	}
}

/* The descriptor's number has already been used for another file. */
static void reopened_file(void)
{
	int file = open_new_file();
	uint8_t bytes[6];

	write_function(bytes, 1);
	MUST(write(file, bytes, 6) == 6 && close(file) == 0);

	const uint8_t *code = map_file_privately(RX);

	show(code);
	MUST((file = open("/dev/null", O_WRONLY)) > 0 && write(file, "", 1) == 1 &&
	     close(file) == 0);
	write_function(bytes, 2);
	MUST(open("file", O_WRONLY) == file && write(file, bytes, 6) == 6);
	show(code);
}

/* The shared mapping comes after the private one, then before it. */
static void private_and_shared(void)
{
	const int file = open_new_file();
	const uint8_t *earlier = map_file_privately(RX);
	uint8_t *data = mmap(NULL, PAGE, RW, MAP_SHARED, file, 0);
	const uint8_t *later = map_file_privately(RX);

	for (int i = 0; i < 5; i++) {
		write_function(data, i);
		show(earlier);
		show(later);
	}
}

static void own_text(void)
{
	uint8_t *code = (uint8_t *)own_function, *page = code - (uintptr_t)code % PAGE;

	for (int i = 0; i < 6; i++) {
		printf("%d\n", own_function());
		MUST(mprotect(page, 2L * PAGE, RWX) == 0 || mprotect(page, PAGE, RWX) == 0);
		write_function(code, 10 + i);
		if (i % 2)
			MUST(mprotect(page, PAGE, RX) == 0);
	}
}

static sigjmp_buf after_fault;

static void leave_fault(int signal)
{
	siglongjmp(after_fault, signal);
}

static void show_or_fault(const uint8_t *code)
{
	signal(SIGSEGV, leave_fault);
	if (sigsetjmp(after_fault, 1))
		puts("fault");
	else
		show(code);
}

static void remapping(void)
{
	uint8_t *code = map_at(NULL, 2L * PAGE, RW), *other = code + PAGE;

	write_function(code, 1);
	write_function(other, 2);
	show_or_fault(code);
	MUST(mprotect(code, 2L * PAGE, RX) == 0);
	show_or_fault(code);
	show_or_fault(other);
	MUST(mremap(other, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code) == code);
	show_or_fault(code);
	show_or_fault(other);
	write_function(map_at(code, PAGE, RWX), 3);
	show_or_fault(code);
	MUST(mprotect(code, PAGE, PROT_READ) == 0);
	show_or_fault(code);
	MUST(munmap(code, PAGE) == 0);
	show_or_fault(code);
}

/* A function ends with its mapping, and another's instruction runs off that end. */
static void page_ends(void)
{
	uint8_t *code = map_at(NULL, 2L * PAGE, RWX), *end = code + PAGE;

	write_function(end - 3, 4);
	show_or_fault(end - 3);
	MUST(mprotect(end, PAGE, PROT_NONE) == 0);
	show_or_fault(end - 3);
	write_function(end - 6, 5);
	show_or_fault(end - 6);
	MUST(mprotect(code, PAGE, PROT_EXEC) == 0);
	show_or_fault(end - 6);
}

/* The data is as far from the code as an operand reaches, on both sides, with no room between. */
static void far_apart(void)
{
	const int32_t reach = INT32_MAX - 2 * PAGE + 1;
	uint8_t *below = map_at(NULL, 2UL * (size_t)reach + PAGE, PROT_NONE);
	uint8_t *code = map_at(below + reach, PAGE, RW), *above = map_at(code + reach, PAGE, RW);
	const int32_t distances[] = {-reach - 6, reach - 12, reach + 8 - 18};
	const uint8_t opcodes[][2] = {{0x8b, 0x05}, {0x03, 0x05}, {0xff, 0x25}}; /* mov, add, jmp */
	const uint8_t *target = code + 18;

	*map_at(below, PAGE, RW) = 30;
	*above = 12;
	memcpy(above + 8, &target, sizeof target);
	for (size_t i = 0; i < 3; i++) {
		memcpy(code + 6 * i, opcodes[i], 2);
		memcpy(code + 6 * i + 2, &distances[i], 4);
	}
	code[18] = 0xc3;
	MUST(mprotect(code, PAGE, RX) == 0);
	show(code);
}

static void *call_until_changed(void *code)
{
	while (call(code) == 1)
		sched_yield();
	return NULL;
}

static void other_thread(void)
{
	uint8_t *code = map_at(NULL, PAGE, RWX) + 3;
	pthread_t thread;

	write_function(code, 1);
	MUST(pthread_create(&thread, NULL, call_until_changed, code) == 0);
	show(code);
	usleep(20000);
	atomic_store((atomic_int *)(code + 1), 2);
	pthread_join(thread, NULL);
	show(code);
}

static void after_fork(void)
{
	uint8_t *code = map_at(NULL, PAGE, RWX);

	write_function(code, 1);
	show(code);
	if (!fork()) {
		write_function(code, 2);
		show(code);
		_exit(0);
	}
	wait(NULL);
	show(code);
}

static atomic_bool is_over;
static atomic_int alarms;

static void count_alarm(int signal)
{
	alarms += signal == SIGALRM;
}

static int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static void *sort_until_over(void *unused)
{
	while (!is_over) {
		int numbers[101];

		for (int i = 0; i < 101; i++)
			numbers[i] = i * 37 % 101;
		qsort(numbers, 101, sizeof *numbers, compare);
		for (int i = 0; i < 101; i++)
			MUST(numbers[i] == i);
	}
	return unused;
}

/* Runs more functions than a translator keeps, while other threads work and take signals. */
static void overflow(void)
{
	enum { FUNCTIONS = 1200000 };
	uint8_t *code = map_at(NULL, 8L * FUNCTIONS, RW);
	pthread_t threads[2];
	long sum = 0;

	for (int i = 0; i < FUNCTIONS; i++)
		write_function(code + 8L * i, i);
	MUST(mprotect(code, 8L * FUNCTIONS, RX) == 0);
	signal(SIGALRM, count_alarm);
	ualarm(200, 200);
	for (int i = 0; i < 2; i++)
		MUST(pthread_create(&threads[i], NULL, sort_until_over, NULL) == 0);
	for (int i = 0; i < FUNCTIONS; i++)
		sum += call(code + 8L * i);
	is_over = true;
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	printf("%ld\n", sum);
}

/* Each child is killed while it runs new code, and so most likely while that is translated. */
static void killed_vfork_child(void)
{
	enum { FUNCTIONS = 20000 };
	uint8_t *code = map_at(NULL, 8L * FUNCTIONS, RW);

	for (int i = 0; i < FUNCTIONS; i++)
		write_function(code + 8L * i, i);
	for (int child = 0; child < 20; child++) {
		MUST(mprotect(code, 8L * FUNCTIONS, RX) == 0);
		/* NOLINTBEGIN(clang-analyzer-*fork) */
		if (!vfork()) {
			ualarm(1000, 0);
			for (long i = 0;; i++)
				call(code + 8 * (i % FUNCTIONS));
		}
		/* NOLINTEND(clang-analyzer-*fork) */
		wait(NULL);
	}
}

/* The test builds the two libraries, which are likely to get the same address. */
static void libraries(void)
{
	for (int i = 0; i < 10; i++) {
		void *library = dlopen(i % 2 ? "./second.so" : "./first.so", RTLD_LAZY);

		MUST(library);
		show(dlsym(library, "answer"));
		dlclose(library);
	}
}

static void unknown(void)
{
	puts("before");
	__asm__ volatile(".byte 0xd5, 0x10, 0x8b, 0xc0"); /* APX's mov %r16d, %eax */
	puts("after");
}

/* Only an instruction that runs can be refused. */
static void unknown_unreached(void)
{
	__asm__ volatile("xor %%eax, %%eax\n jz 1f\n .byte 0xd5, 0x10, 0x8b, 0xc0\n 1:" ::: "rax");
	puts("passed");
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{"in-place", in_place},
		{"next-instruction", next_instruction},
		{"next-instruction-indirectly", next_instruction_indirectly},
		{"through-proc-mem", through_proc_mem},
		{"written-file", written_file},
		{"reopened-file", reopened_file},
		{"private-and-shared", private_and_shared},
		{"killed-vfork-child", killed_vfork_child},
		{"by-system-call", by_system_call},
		{"second-mapping", second_mapping},
		{"protection-flips", protection_flips},
		{"own-text", own_text},
		{"end-of-file", end_of_file},
		{"remapping", remapping},
		{"page-ends", page_ends},
		{"far-apart", far_apart},
		{"other-thread", other_thread},
		{"after-fork", after_fork},
		{"libraries", libraries},
		{"overflow", overflow},
		{"unknown", unknown},
		{"unknown-unreached", unknown_unreached},
		{NULL, NULL},
	};

	return play_scene(scenes, argv[argc > 0]);
}
