/* Generates code, names it in its perf map, and leaves it to a great-grandchild to run. Those in
 * between end at once. Prints its pid. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void name(const void *code, const char *text)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", (int)getpid());

	FILE *map = fopen(path, "a");

	fprintf(map, "%lx 6 %s\n", (unsigned long)code, text);
	fclose(map);
}

int main(void)
{
	static const unsigned char loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 }; /* for x86-64 */
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int ends[2];
	char byte;

	memcpy(code, loop, sizeof(loop));
	name(code, "before_fork");
	if (pipe(ends) != 0)
		return 1;
	if (fork() == 0) {
		if (fork() == 0 && !fork())
			((void (*)(long))code)(400000000);
		return 0;
	}
	close(ends[1]);
	if (read(ends[0], &byte, 1) != 0)
		return 1;
	printf("%d\n", (int)getpid());
	return 0;
}
