/* Runs spin() from a library that is not an ordinary file.
 * Usage: odd_loader memfd|deleted LIBRARY, or odd_loader embedded FILE OFFSET_OF_SPIN */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

static void *load(char **argv)
{
	int fd = open(argv[2], O_RDONLY);
	char path[64];

	if (strcmp(argv[1], "embedded") == 0) {
		long offset = strtol(argv[3], NULL, 0), within = offset % sysconf(_SC_PAGESIZE);

		return (char *)mmap(NULL, 8192, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd,
				    offset - within) +
		       within;
	}
	if (strcmp(argv[1], "memfd") == 0) {
		int copy = memfd_create("library", 0);

		sendfile(copy, fd, NULL, 1 << 20);
		fd = copy;
	} else {
		unlink(argv[2]);
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return dlsym(dlopen(path, RTLD_NOW), "spin");
}

int main(int argc, char **argv)
{
	void (*spin)(void) = argc > 2 ? load(argv) : NULL;

	while (spin && clock() < CLOCKS_PER_SEC / 5)
		spin();
	return !spin;
}
