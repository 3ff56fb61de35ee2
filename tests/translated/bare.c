/*
 * usage: bare SCENE [DIGITS]
 * An x86-64 program with no libc, which runs the same instructions every time. It prints what it
 * sees of its own state. It is built with -nostdlib -static, so its addresses are fixed.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

enum { PAGE = 4096, STACK = 65536, STATUS_FLAGS = 0x8d5, RESTORER = 0x4000000 };

#define FAR_AWAY 0x200000000000

extern const char __executable_start[], etext[];
void start(const long *stack);
void return_from_signal(void);

__asm__(".text\n .globl _start\n"
        "_start: mov %rsp, %rdi\n call start\n"
        "return_from_signal: mov $15, %eax\n syscall\n");

__attribute__((always_inline)) static inline long system_call(const long words[7])
{
	register long r10 __asm__("r10") = words[4], r8 __asm__("r8") = words[5];
	register long r9 __asm__("r9") = words[6];
	long result = words[0];

	__asm__ volatile("syscall"
	                 : "+a"(result)
	                 : "D"(words[1]), "S"(words[2]), "d"(words[3]), "r"(r10), "r"(r8), "r"(r9)
	                 : "rcx", "r11", "memory");
	return result;
}

#define CALL(name, ...) system_call((const long[7]){SYS_##name, __VA_ARGS__})

static void print(long value)
{
	char line[17];

	for (int i = 0; i < 16; i++)
		line[i] = "0123456789abcdef"[value >> (60 - 4 * i) & 15];
	line[16] = '\n';
	CALL(write, 1, (long)line, sizeof line);
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), long flags)
{
	const long action[] = {(long)handler, flags | SA_SIGINFO | RESTORER,
	                       (long)return_from_signal, 0};

	CALL(rt_sigaction, signal, (long)action, 0, 8);
}

static void set_blocked(int how, int signal)
{
	const long set = 1L << (signal - 1);

	CALL(rt_sigprocmask, how, (long)&set, 0, 8);
}

static void send(int signal)
{
	CALL(kill, CALL(getpid, 0), signal);
}

/* They are far from the program, and from a translator. */
static char *map_pages(long count, int protection)
{
	return (char *)CALL(mmap, FAR_AWAY, count * PAGE, protection,
	                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
}

static greg_t *registers_of(void *context)
{
	return ((ucontext_t *)context)->uc_mcontext.gregs;
}

static char other_stack[STACK];

static void use_other_stack(void)
{
	const stack_t stack = {.ss_sp = other_stack, .ss_size = sizeof other_stack};

	CALL(sigaltstack, (long)&stack);
}

/* Takes every kind of branch. The carry flag and the red zone must last through them all. */
long mix(long rounds);
extern const char mix_callee[], mix_target[];
__asm__(".text\n"
        "mix: push %rbx\n xor %eax, %eax\n mov %rdi, %r8\n mov $1, %ebx\n"
        "1: mov %r8, -128(%rsp)\n"
        "   bt $0, %r8\n jmp 2f\n"
        "2: lea 3f(%rip), %rdx\n jmp *%rdx\n"
        "3: call 7f\n adc %rbx, %rax\n"
        "   lea 8f(%rip), %rdx\n push %rdx\n call *(%rsp)\n adc %r8, %rax\n"
        "   call *mix_target(%rip)\n adc %rax, %rbx\n"
        "   call 4f\n 4: pop %rdx\n adc %rdx, %rbx\n"
        "   mov $3, %ecx\n 5: rcl %rbx\n loop 5b\n jrcxz 6f\n ud2\n"
        "6: mov $7, %ecx\n 10: adc %rcx, %rax\n test $2, %cl\n jz 11f\n adc %rax, %rbx\n"
        "11: dec %ecx\n jnz 10b\n"
        "   lea -64(%rsp), %rdi\n lea mix(%rip), %rsi\n mov $5, %ecx\n rep movsb\n"
        "   cvtsi2sd %r8, %xmm0\n mulsd %xmm0, %xmm0\n cvttsd2si %xmm0, %rdx\n adc %rdx, %rax\n"
        "   adc -128(%rsp), %rax\n dec %r8\n jnz 1b\n"
        "   add %rbx, %rax\n pop %rbx\n ret\n"
        "mix_callee: 7: ret\n"
        "8: ret $8\n"
        ".type mix, @function\n .size mix, . - mix\n"
        "mix_target: .quad 7b\n");

static void branches(void)
{
	long sum = 0, after_call, flags;

	print(mix(100));
	__asm__ volatile(".rept 1000\n lea 1(%0), %0\n .endr" : "+r"(sum));
	print(sum);
	__asm__ volatile("mov $39, %%eax\n cmp $40, %%eax\n syscall\n mov %%r11, %1"
	                 : "=c"(after_call), "=d"(flags)
	                 :
	                 : "rax", "r11");
	print(after_call);
	print(flags & STATUS_FLAGS);
}

static void show_signal(int signal, siginfo_t *info, void *context)
{
	const char *frame = __builtin_frame_address(0);

	print(signal);
	print(info->si_code);
	print(registers_of(context)[REG_RIP]);
	print((long)__builtin_return_address(0));
	print((uintptr_t)frame - (uintptr_t)other_stack < STACK);
	if (signal == SIGUSR1)
		send(SIGUSR2);
}

static void signals(void)
{
	const long nothing_blocked = 1L << (SIGCHLD - 1);
	long before[4] = {0};

	handle(SIGUSR1, show_signal, SA_ONSTACK);
	handle(SIGUSR2, show_signal, 0);
	send(SIGUSR1);
	use_other_stack();
	send(SIGUSR1);
	send(SIGUSR2);
	set_blocked(SIG_BLOCK, SIGUSR1);
	send(SIGUSR1);
	print(CALL(rt_sigsuspend, (long)&nothing_blocked, 8));
	send(SIGUSR1);
	set_blocked(SIG_UNBLOCK, SIGUSR1);
	CALL(rt_sigaction, SIGUSR1, 0, (long)before, 8);
	for (int i = 0; i < 4; i++)
		print(before[i]);
	handle(SIGUSR2, show_signal, (long)SA_RESETHAND);
	send(SIGUSR2);
	send(SIGUSR2);
}

static volatile long resume_address, resume_stack;

static void show_fault(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = registers_of(context);

	print(signal);
	print(info->si_code);
	print((long)info->si_addr);
	print(registers[REG_RIP]);
	print(registers[REG_EFL] & STATUS_FLAGS);
	print(registers[REG_RSP] < PAGE ? registers[REG_RSP] : resume_stack - registers[REG_RSP]);
	for (int i = REG_R8; i <= REG_RCX; i++)
		if (i < REG_R12 || i == REG_RDI || i == REG_RSI || i >= REG_RDX)
			print(registers[i]);
	registers[REG_RIP] = resume_address;
	registers[REG_RSP] = resume_stack;
}

/* Runs the code in the middle of a block, with rax as 8, and with flags that are read later. */
#define FAULT(code)                                                                           \
	__asm__ volatile(                                                                     \
		"lea 9f(%%rip), %%rax\n mov %%rax, %0\n mov %%rsp, %1\n"                      \
		".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n mov $8, %%\\r\n .endr\n" \
		"cmp $9, %%rax\n jmp 8f\n"                                                    \
		"8: inc %%r8\n addsd %%xmm0, %%xmm0\n" code "\n"                              \
		"addsd %%xmm0, %%xmm0\n lahf\n mov %%rax, %0\n xor %%ecx, %%ecx\n 9:"         \
		: "=m"(resume_address), "=m"(resume_stack)                                    \
		:                                                                             \
		: "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "memory")

static void catch_faults(void)
{
	static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};

	use_other_stack();
	for (int i = 0; i < 5; i++)
		handle(faults[i], show_fault, SA_ONSTACK | SA_NODEFER);
}

static void faults(void)
{
	catch_faults();
	FAULT("mov (%%rax), %%rcx");
	FAULT("add $1, %%r9\n mov %%rcx, (%%rax)");
	FAULT("movb $0, mix(%%rip)");
	FAULT("div %%rcx");
	FAULT("ud2");
	FAULT("hlt");
	FAULT("int3");
	FAULT("mov $8, %%esp\n push %%rax");
}

static void faulting_branches(void)
{
	catch_faults();
	FAULT("jmp *(%%rax)");
	FAULT("call *(%%rax)");
	FAULT("jmp *%%rax");
	FAULT("call *%%rax");
	FAULT("push %%rax\n ret");
	FAULT("jmp other_stack");
	FAULT("mov $8, %%esp\n call mix_callee");
	FAULT("mov $8, %%esp\n lea mix(%%rip), %%rdx\n call *%%rdx");
	FAULT("mov $8, %%esp\n ret");
}

static void allow_access(int signal, siginfo_t *info, void *context)
{
	print(signal);
	print(registers_of(context)[REG_RIP]);
	CALL(mprotect, (long)info->si_addr & -PAGE, PAGE, PROT_READ | PROT_WRITE);
}

static void retries(void)
{
	volatile char *pages = map_pages(4, PROT_NONE), *next = pages + 3L * PAGE - 20;
	long size = 40;

	handle(SIGSEGV, allow_access, 0);
	pages[0] = 1;
	pages[PAGE]++;
	__asm__ volatile("rep stosb" : "+D"(next), "+c"(size) : "a"(7) : "memory");
	print(pages[0] + pages[PAGE] + pages[3L * PAGE + 19]);
}

static void crash(void)
{
	print(mix(3));
	FAULT("mov (%%rax), %%rcx");
}

enum { ALARMS = 1000 };
static volatile long alarms, alarm_limit = ALARMS, strays;

static void set_timer(long microseconds)
{
	const struct itimerval timer = {.it_value.tv_usec = microseconds};

	CALL(setitimer, ITIMER_REAL, (long)&timer);
}

/* Gives 1 or 0 with no branch, so that the count does not depend on when signals come. */
static long is_below(long left, long right)
{
	long difference = left - right;

	__asm__("shr $63, %0" : "+r"(difference));
	return difference;
}

static void count_alarm(int signal, siginfo_t *info, void *context)
{
	const long address = registers_of(context)[REG_RIP];
	const long offset = address - FAR_AWAY;

	strays += (is_below(address, (long)__executable_start) | is_below((long)etext, address)) &
	          (is_below(offset, 0) | is_below(PAGE, offset));
	strays += info->si_signo ^ signal;
	set_timer(30 * is_below(++alarms, alarm_limit));
}

/* Returns a copy of mix() in pages with that protection. */
static char *copy_mix(int protection)
{
	const char *start = (const char *)mix;
	volatile char *copy = map_pages(1, PROT_READ | PROT_WRITE);

	for (long i = 0; i < mix_target - start; i++)
		copy[i] = start[i];
	*(volatile long *)(copy + (mix_target - start)) = (long)copy + (mix_callee - start);
	CALL(mprotect, (long)copy, PAGE, protection);
	return (char *)copy;
}

/* A timer interrupts the rounds anywhere. The alarms that it did not give are made up for. */
static void timer(long rounds)
{
	use_other_stack();
	handle(SIGALRM, count_alarm, 0);
	set_timer(30);
	print(mix(rounds));
	print(((long (*)(long))copy_mix(PROT_READ | PROT_EXEC))(rounds));
	handle(SIGALRM, count_alarm, SA_ONSTACK);
	print(((long (*)(long))copy_mix(PROT_READ | PROT_WRITE | PROT_EXEC))(rounds));
	alarm_limit = 0;
	set_timer(0);
	for (long i = 0, missing = ALARMS - alarms; i < ALARMS; i++)
		send(SIGALRM * (int)is_below(i, missing));
	print(alarms);
	print(strays);
}

static long leased;

static void give_up_lease(int signal, siginfo_t *info, void *context)
{
	show_signal(signal, info, context);
	print(registers_of(context)[REG_RAX]);
	CALL(fcntl, leased, F_SETLEASE, F_UNLCK);
}

/* Opening a leased file signals its holder and then waits, so the call is always interrupted. */
static void restart(void)
{
	leased = CALL(open, (long)"leased", O_RDONLY | O_CREAT, 0600);
	for (long flags = SA_RESTART; flags >= 0; flags -= SA_RESTART) {
		handle(SIGIO, give_up_lease, flags);
		print(CALL(fcntl, leased, F_SETLEASE, F_RDLCK));

		const long writer = CALL(open, (long)"leased", O_WRONLY);

		print(writer < 0 ? writer : CALL(close, writer));
	}
}

static void threads(void)
{
	enum { THREADS = 4 };
	static _Alignas(16) char stacks[THREADS][STACK];
	static int is_alive[THREADS];
	const long flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
	                   CLONE_CHILD_CLEARTID;

	for (int i = 0; i < THREADS; i++) {
		long number = SYS_clone;

		is_alive[i] = 1;

		register int *cleared __asm__("r10") = &is_alive[i];

		__asm__ volatile("syscall\n test %%eax, %%eax\n jnz 1f\n"
		                 "mov $50, %%edi\n call mix\n mov $60, %%eax\n xor %%edi, %%edi\n "
		                 "syscall\n 1:"
		                 : "+a"(number)
		                 : "D"(flags), "S"(stacks[i] + STACK), "r"(cleared)
		                 : "rcx", "r11", "memory");
	}
	print(mix(20));
	for (int i = 0; i < THREADS; i++)
		CALL(futex, (long)&is_alive[i], FUTEX_WAIT, 1);
}

static void wait_for_child(void)
{
	int status = -1;

	CALL(wait4, -1, (long)&status);
	print(status);
}

static void execute_branches(void)
{
	static const char *const arguments[] = {"bare", "branches", 0};

	CALL(execve, (long)"/proc/self/exe", (long)arguments, (long)(arguments + 2));
}

static void children(void)
{
	static volatile long shared;

	mix(5);
	if (!CALL(fork, 0))
		CALL(exit_group, mix(30) & 63);
	wait_for_child();
	if (!CALL(vfork, 0)) {
		shared = mix(7);
		CALL(exit_group, 3);
	}
	wait_for_child();
	print(shared);
	if (!CALL(vfork, 0))
		execute_branches();
	wait_for_child();
	print(CALL(execve, (long)"/no/such/program"));
	execute_branches();
}

/* Writes a function of more and more instructions over the last one. */
static void patches(void)
{
	volatile char *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);

	for (int length = 1; length < 20; length++) {
		int size = 0;

		code[size++] = '\x97'; /* xchg %eax, %edi */
		for (int i = 0; i < length; i++) {
			code[size++] = '\xff'; /* inc %eax */
			code[size++] = '\xc0';
		}
		code[size] = '\xc3';
		print(((int (*)(int))code)(100));
	}
}

static void killed(void)
{
	print(mix(40));
	send(SIGKILL);
}

static bool is_same(const char *left, const char *right)
{
	while (*left && *left == *right)
		left++, right++;
	return *left == *right;
}

void start(const long *stack)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{"branches", branches}, {"signals", signals},
		{"faults", faults},     {"faulting-branches", faulting_branches},
		{"retries", retries},   {"crash", crash},
		{"restart", restart},   {"threads", threads},
		{"children", children}, {"patches", patches},
		{"killed", killed},
	};
	const char *const *arguments = (const char *const *)stack + 1;
	long rounds = 0, status = 1;

	set_blocked(SIG_BLOCK, SIGCHLD);
	for (unsigned i = 0; i < sizeof scenes / sizeof *scenes; i++) {
		if (is_same(arguments[1], scenes[i].name)) {
			scenes[i].play();
			status = 0;
		}
	}
	if (is_same(arguments[1], "timer")) {
		for (const char *digit = arguments[2]; *digit; digit++)
			rounds = rounds * 10 + *digit - '0';
		timer(rounds);
		status = 0;
	}
	CALL(exit_group, status);
}
