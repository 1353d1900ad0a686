/* Three functions, each of which causes exactly as many page faults as its argument says.
 * Usage: three_costs FIRST SECOND THIRD */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define TOUCHER(name, mark)                                                                        \
	__attribute__((noinline)) void name(long faults)                                           \
	{                                                                                          \
		size_t size = (size_t)sysconf(_SC_PAGESIZE);                                       \
		char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, \
				  -1, 0);                                                          \
		for (long i = 0; i < faults; i++) {                                                \
			*(volatile char *)page = (mark);                                           \
			madvise(page, size, MADV_DONTNEED);                                        \
		}                                                                                  \
	}

TOUCHER(first, 1)
TOUCHER(second, 2)
TOUCHER(third, 3)

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	first(strtol(argv[1], NULL, 10));
	second(strtol(argv[2], NULL, 10));
	third(strtol(argv[3], NULL, 10));
	return 0;
}
