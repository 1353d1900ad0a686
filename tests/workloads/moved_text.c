/* Runs a function from memory that has replaced the file's own mapping of it.
 * Usage: moved_text over|writable|mremap|memfd|changed [wait] */
#define _GNU_SOURCE 1
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096

extern char __start_hot[];

static volatile long sink;

__attribute__((noinline, section("hot"), aligned(PAGE))) void crunch(void)
{
	for (int i = 0; i < 1000000; i++)
		sink++;
}

__asm__(".pushsection hot, \"ax\"\n.balign 4096\n.popsection");

static int move(const char *way)
{
	int all = PROT_READ | PROT_WRITE | PROT_EXEC, anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
	char *copy = mmap(NULL, PAGE, all, anonymous, -1, 0);

	memcpy(copy, __start_hot, PAGE);
	if (strcmp(way, "mremap") == 0)
		return mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, __start_hot) ==
		       MAP_FAILED;
	if (strcmp(way, "memfd") == 0) {
		int fd = memfd_create("text", 0);

		return write(fd, copy, PAGE) != PAGE ||
		       mmap(__start_hot, PAGE, PROT_READ | PROT_EXEC, MAP_FIXED | MAP_SHARED, fd,
			    0) == MAP_FAILED;
	}
	/* As a compiler that reuses the addresses would, it puts other bytes there. */
	copy[PAGE - 1] ^= strcmp(way, "changed") == 0;
	if (strcmp(way, "writable") == 0) {
		if (mmap(__start_hot, PAGE, all, MAP_FIXED | anonymous, -1, 0) == MAP_FAILED)
			return 1;
		usleep(100000);
		return !memcpy(__start_hot, copy, PAGE);
	}
	if (mmap(__start_hot, PAGE, PROT_READ | PROT_WRITE, MAP_FIXED | anonymous, -1, 0) ==
	    MAP_FAILED)
		return 1;
	memcpy(__start_hot, copy, PAGE);
	return mprotect(__start_hot, PAGE, PROT_READ | PROT_EXEC);
}

int main(int argc, char **argv)
{
	if (argc < 2 || move(argv[1]))
		return 1;
	puts("ready");
	fflush(stdout);
	while (argc > 2 || clock() < CLOCKS_PER_SEC / 5)
		crunch();
	return 0;
}
