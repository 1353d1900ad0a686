/* Usage: old_kernel PROGRAM ARGUMENT...
 * Runs a program without the system calls that came after Linux 2.6.32 (arm64: 3.7, its first).
 * Of the flags that came later, only the one on which glibc's fstat() depends is refused, and the
 * newer requests of ptrace(). */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __aarch64__
#define NEWEST_CALL SYS_kcmp
#define UNKNOWN_STAT_FLAGS 0
#define FIRST_UNKNOWN_REQUEST 0x4210 /* none, as the guest no longer has the old way to x0 */
#else
#define NEWEST_CALL SYS_perf_event_open
#define UNKNOWN_STAT_FLAGS AT_EMPTY_PATH
#define FIRST_UNKNOWN_REQUEST 0x4204
#endif

#ifndef SYS_newfstatat
#define SYS_newfstatat SYS_fstatat64
#endif

enum {
	FIRST_ARM_PRIVATE_CALL = 0xf0000
};

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_UNLESS(test, value, count) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, count)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE(errnum) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (errnum))

int main(int argc, char **argv)
{
	/* clang-format off */
	struct sock_filter steps[] = {
		LOAD(nr),
		SKIP_UNLESS(BPF_JGE, FIRST_ARM_PRIVATE_CALL, 1),
		ALLOW,
		SKIP_UNLESS(BPF_JGT, NEWEST_CALL, 1),
		REFUSE(ENOSYS),
		SKIP_UNLESS(BPF_JEQ, SYS_ptrace, 4),
		LOAD(args[0]),
		SKIP_UNLESS(BPF_JGE, FIRST_UNKNOWN_REQUEST, 1),
		REFUSE(EIO),
		ALLOW,
		SKIP_UNLESS(BPF_JEQ, SYS_newfstatat, 3),
		LOAD(args[3]),
		SKIP_UNLESS(BPF_JSET, UNKNOWN_STAT_FLAGS, 1),
		REFUSE(EINVAL),
		ALLOW,
	};
	/* clang-format on */
	struct sock_fprog filter = { sizeof(steps) / sizeof(steps[0]), steps };

	if (argc < 2) {
		fputs("usage: old_kernel PROGRAM ARGUMENT...\n", stderr);
		return 2;
	}
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
		perror("old_kernel: cannot install the filter");
		return 2;
	}
	execvp(argv[1], argv + 1);
	perror(argv[1]);
	return 127;
}
