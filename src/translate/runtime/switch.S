/* Switches between the program's state and the runtime's. switch.h describes each symbol. */
#include <asm/unistd.h>

#include "translate/runtime/thread.h"

#define SIG_BLOCK 0
#define SIG_UNBLOCK 1
#define FIRST_PAGE_END 4096
#define DIRECTION_FLAG 0x400
#define ALIGNMENT_CHECK 0x40000
#define SAVED(number) %gs:8 * number

.macro symbol name
	.globl \name
\name:
.endm

/* Applies a macro to each register but rsp, with its number. */
.macro each_register do
	\do rax 0; \do rcx 1; \do rdx 2; \do rbx 3; \do rbp 5; \do rsi 6; \do rdi 7
	\do r8 8; \do r9 9; \do r10 10; \do r11 11; \do r12 12; \do r13 13; \do r14 14; \do r15 15
.endm
.macro save register number
	mov %\register, SAVED(\number)
.endm
.macro restore register number
	mov SAVED(\number), %\register
.endm

/* Changes the signal mask by the set at rsi, and keeps the flags. */
.macro change_mask how
	mov $\how, %edi
	mov $8, %r10d
	mov $__NR_rt_sigprocmask, %eax
	syscall
.endm

	.text
symbol _start
	mov %rsp, %rdi
	call start_process

symbol sigreturn_done
	movq $EXIT_SIGRETURN, %gs:THREAD_EXIT
symbol enter_runtime
	each_register save
	save rsp 4
	/*
	 * Once rsp leaves the alternate signal stack, the kernel takes that stack for unused, and
	 * would put the next frame over the running handler. So signals are blocked first.
	 */
	mov %gs:THREAD_IS_ON_ALTSTACK, %rcx
	jrcxz 1f
	mov $all_signals, %esi
	mov %gs:THREAD_SELF, %rdx
	lea THREAD_OLD_MASK(%rdx), %rdx
	change_mask SIG_BLOCK
1:	mov %gs:THREAD_SELF, %rsp
	pushf
	popq %gs:THREAD_FLAGS
	testl $DIRECTION_FLAG | ALIGNMENT_CHECK, %gs:THREAD_FLAGS
	jz 2f
	push $0
	popf
2:	mov %rsp, %rdi
	call dispatch
	pushq %gs:THREAD_FLAGS
	popf
	restore rsp 4
symbol leaving
	mov %gs:THREAD_DEFERRED, %rcx
	jrcxz 3f
	mov %gs:THREAD_SELF, %rsi
	lea THREAD_DEFERRED(%rsi), %rsi
	mov $0, %edx
	change_mask SIG_UNBLOCK
symbol leaving_unblocked
	movq $0, %gs:THREAD_DEFERRED
3:	each_register restore
	jmp *%gs:THREAD_NEXT
symbol raise_fault
	hlt
symbol make_syscall
	syscall
symbol syscall_done
	movq $EXIT_SYSCALL_DONE, %gs:THREAD_EXIT
	jmp enter_runtime

symbol start_thread
	movq $EXIT_RESUME, %gs:THREAD_EXIT
	mov %rdi, %rsp
	jmp 2b

/* The kernel has built the frame where the program wants it, so its handler gets the same one. */
symbol signal_entry
	push %rdi
	push %rsi
	push %rdx
	call on_signal
	pop %rdx
	pop %rsi
	pop %rdi
	test %al, %al
	jz 1f
	xor %eax, %eax
	movq $EXIT_SIGNAL, %gs:THREAD_EXIT
	jmp enter_runtime
1:	lea 8(%rsp), %rdi
symbol sigreturn_from
	mov %rdi, %rsp
	mov $__NR_rt_sigreturn, %eax
	syscall

symbol clone_to
	mov %rsi, %r9
	mov 8 * 0(%rdi), %rax
	mov 8 * 6(%rdi), %rsi
	mov 8 * 2(%rdi), %rdx
	mov 8 * 10(%rdi), %r10
	mov 8 * 8(%rdi), %r8
	mov 8 * 7(%rdi), %rdi
	syscall
	test %rax, %rax
	jz 1f
	ret
1:	mov %r9, %rsp
	mov %r9, %rdi
	call clone_child

symbol exit_thread
	movb $0, (%rsi)
	mov $__NR_exit, %eax
	syscall

/* A fault kills a thread that blocks SIGSEGV, so the usual bad addresses are not even tried. */
symbol copy_safely
	cmp $FIRST_PAGE_END, %rdi
	jl copy_failed
	cmp $FIRST_PAGE_END, %rsi
	jl copy_failed
	mov %rdx, %rcx
symbol copying
	rep movsb
	mov $1, %eax
	ret
symbol copy_failed
	xor %eax, %eax
	ret

	.section .rodata
all_signals:
	.quad -1
	.section .note.GNU-stack, "", @progbits
