#include "blocking_calls.h"

#include "xperf/base/text.h"

#define NONE (-1)

/* The numbers are for x86-64, i386, arm64 and ARM. */
static const struct {
	enum call_class class;
	int16_t numbers[4];
} calls[] = {
	{ CALL_SLEEP, { 35, 162, 101, 162 } }, /* nanosleep */
	{ CALL_SLEEP, { 230, 267, 115, 265 } }, /* clock_nanosleep */
	{ CALL_SLEEP, { NONE, 407, NONE, 407 } }, /* clock_nanosleep_time64 */
	{ CALL_SLEEP, { 34, 29, NONE, 29 } }, /* pause */
	{ CALL_FUTEX, { 202, 240, 98, 240 } }, /* futex */
	{ CALL_FUTEX, { NONE, 422, NONE, 422 } }, /* futex_time64 */
	{ CALL_LOCK, { 449, 449, 449, 449 } }, /* futex_waitv */
	{ CALL_LOCK, { 65, NONE, 193, 298 } }, /* semop */
	{ CALL_LOCK, { 220, NONE, 192, 312 } }, /* semtimedop */
	{ CALL_LOCK, { NONE, 420, NONE, 420 } }, /* semtimedop_time64 */
	{ CALL_FILE_LOCK, { 73, 143, 32, 143 } }, /* flock */
	{ CALL_FILE_LOCK, { 72, 55, 25, 55 } }, /* fcntl */
	{ CALL_FILE_LOCK, { NONE, 221, NONE, 221 } }, /* fcntl64 */
	{ CALL_POLL_LIST, { 7, 168, NONE, 168 } }, /* poll */
	{ CALL_POLL_LIST, { 271, 309, 73, 336 } }, /* ppoll */
	{ CALL_POLL_LIST, { NONE, 414, NONE, 414 } }, /* ppoll_time64 */
	{ CALL_SELECT, { 23, 142, NONE, 142 } }, /* select */
	{ CALL_SELECT, { 270, 308, 72, 335 } }, /* pselect6 */
	{ CALL_SELECT, { NONE, 413, NONE, 413 } }, /* pselect6_time64 */
	{ CALL_POLL, { 232, 256, NONE, 252 } }, /* epoll_wait */
	{ CALL_POLL, { 281, 319, 22, 346 } }, /* epoll_pwait */
	{ CALL_POLL, { 441, 441, 441, 441 } }, /* epoll_pwait2 */
	{ CALL_POLL, { 426, 426, 426, 426 } }, /* io_uring_enter */
	{ CALL_CHILD, { 61, 114, 260, 114 } }, /* wait4 */
	{ CALL_CHILD, { 247, 284, 95, 280 } }, /* waitid */
	{ CALL_CHILD, { NONE, 7, NONE, NONE } }, /* waitpid */
	{ CALL_CHILD, { 58, 190, NONE, 190 } }, /* vfork */
	{ CALL_CHILD, { 56, 120, 220, 120 } }, /* clone */
	{ CALL_CHILD, { 435, 435, 435, 435 } }, /* clone3 */
	{ CALL_DESCRIPTOR, { 0, 3, 63, 3 } }, /* read */
	{ CALL_DESCRIPTOR, { 1, 4, 64, 4 } }, /* write */
	{ CALL_DESCRIPTOR, { 17, 180, 67, 180 } }, /* pread64 */
	{ CALL_DESCRIPTOR, { 18, 181, 68, 181 } }, /* pwrite64 */
	{ CALL_DESCRIPTOR, { 19, 145, 65, 145 } }, /* readv */
	{ CALL_DESCRIPTOR, { 20, 146, 66, 146 } }, /* writev */
	{ CALL_DESCRIPTOR, { 295, 333, 69, 361 } }, /* preadv */
	{ CALL_DESCRIPTOR, { 296, 334, 70, 362 } }, /* pwritev */
	{ CALL_DESCRIPTOR, { 327, 378, 286, 392 } }, /* preadv2 */
	{ CALL_DESCRIPTOR, { 328, 379, 287, 393 } }, /* pwritev2 */
	{ CALL_DESCRIPTOR, { 74, 118, 82, 118 } }, /* fsync */
	{ CALL_DESCRIPTOR, { 75, 148, 83, 148 } }, /* fdatasync */
	{ CALL_DESCRIPTOR, { 277, 314, 84, 341 } }, /* sync_file_range */
	{ CALL_DESCRIPTOR, { 306, 344, 267, 373 } }, /* syncfs */
	{ CALL_DESCRIPTOR, { 285, 324, 47, 352 } }, /* fallocate */
	{ CALL_DESCRIPTOR, { 77, 93, 46, 93 } }, /* ftruncate */
	{ CALL_DESCRIPTOR, { 217, 220, 61, 217 } }, /* getdents64 */
	{ CALL_DESCRIPTOR, { 16, 54, 29, 54 } }, /* ioctl */
	{ CALL_DESCRIPTOR, { 43, NONE, 202, 285 } }, /* accept */
	{ CALL_DESCRIPTOR, { 288, 364, 242, 366 } }, /* accept4 */
	{ CALL_DESCRIPTOR, { 42, 362, 203, 283 } }, /* connect */
	{ CALL_DESCRIPTOR, { NONE, NONE, NONE, 289 } }, /* send */
	{ CALL_DESCRIPTOR, { 44, 369, 206, 290 } }, /* sendto */
	{ CALL_DESCRIPTOR, { 46, 370, 211, 296 } }, /* sendmsg */
	{ CALL_DESCRIPTOR, { 307, 345, 269, 374 } }, /* sendmmsg */
	{ CALL_DESCRIPTOR, { NONE, NONE, NONE, 291 } }, /* recv */
	{ CALL_DESCRIPTOR, { 45, 371, 207, 292 } }, /* recvfrom */
	{ CALL_DESCRIPTOR, { 47, 372, 212, 297 } }, /* recvmsg */
	{ CALL_DESCRIPTOR, { 299, 337, 243, 365 } }, /* recvmmsg */
	{ CALL_SOCKETCALL, { NONE, 102, NONE, NONE } }, /* socketcall */
	{ CALL_DISK, { 162, 36, 81, 36 } }, /* sync */
	{ CALL_DISK, { 26, 144, 227, 144 } }, /* msync */
	{ CALL_DISK, { 326, 377, 285, 391 } }, /* copy_file_range */
	{ CALL_DISK, { 208, 247, 4, 245 } }, /* io_getevents */
	{ CALL_RESTART, { 219, 0, 128, 0 } }, /* restart_syscall */
};

enum call_class blocking_call_class(const char *machine, bool is_32_bit, int64_t number)
{
	bool is_arm = text_starts_with(machine, "arm") || text_starts_with(machine, "aarch64");
	bool is_x86 = text_starts_with(machine, "x86") || text_ends_with(machine, "86");

	for (size_t i = 0; number >= 0 && (is_arm || is_x86) && i < ARRAY_SIZE(calls); i++)
		if (calls[i].numbers[2 * is_arm + is_32_bit] == number)
			return calls[i].class;
	return CALL_UNKNOWN;
}
