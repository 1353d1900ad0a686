/* toy_jit MEMORY NAMING MS: runs a copy of a loop from generated-code memory for MS of CPU time.
 * MEMORY is anon or memfd. NAMING is none, early or late (a perf map written before or after the
 * loop runs), cued (the test supplies the map), or dump (a jitdump that gives one address two
 * names in turn). */
#define _GNU_SOURCE 1

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define CODE_BYTES 4096
#define CODE_ADDRESS ((void *)0x10000000)

extern const char __start_toy_loop[];
extern const char __stop_toy_loop[];

__attribute__((section("toy_loop"), used, no_stack_protector)) static void loop(void)
{
	for (volatile int i = 0; i < 100000; i++)
		continue;
}

static uint64_t now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void run_for(char *code, uint64_t ms)
{
	uint64_t end_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000;

	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		((void (*)(void))code)();
}

static FILE *create(const char *pattern)
{
	char path[64];

	snprintf(path, sizeof(path), pattern, (int)getpid());

	FILE *file = fopen(path, "w+");

	if (!file)
		exit(1);
	return file;
}

static void write_map(const char *code)
{
	FILE *map = create("/tmp/perf-%d.map");

	fprintf(map, "%lx %x toy function\n", (unsigned long)code, CODE_BYTES);
	fclose(map);
}

static void run_with_dump(char *code, uint64_t ms)
{
	static const char names[][8] = { "before", "after" };
	uint32_t pid = (uint32_t)getpid();
	uint32_t header[10] = { 0x4A695444, 1, sizeof(header), 0, 0, pid };
	FILE *dump = create("jit-%d.dump");

	fwrite(header, sizeof(header), 1, dump);
	fflush(dump);
	if (mmap(NULL, CODE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) ==
	    MAP_FAILED)
		exit(1);
	for (uint64_t i = 0; i < 2; i++) {
		struct {
			uint32_t type, size;
			uint64_t time_ns;
			uint32_t pid, tid;
			uint64_t vma, address, code_size, index;
		} load = { 0,
			   sizeof(load) + sizeof(names[i]) + CODE_BYTES,
			   now_ns(CLOCK_MONOTONIC),
			   pid,
			   pid,
			   (uintptr_t)code,
			   (uintptr_t)code,
			   CODE_BYTES,
			   i };

		fwrite(&load, sizeof(load), 1, dump);
		fwrite(names[i], sizeof(names[i]), 1, dump);
		fwrite(code, CODE_BYTES, 1, dump);
		fflush(dump);
		run_for(code, ms * (i + 1));
	}
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	int fd = strcmp(argv[1], "memfd") == 0 ? memfd_create("code", 0) : -1;
	uint64_t ms = strtoull(argv[3], NULL, 10);

	if (fd >= 0 && ftruncate(fd, CODE_BYTES) != 0)
		return 1;

	char *code = mmap(CODE_ADDRESS, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_FIXED | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED), fd, 0);
	size_t size = (uintptr_t)__stop_toy_loop - (uintptr_t)__start_toy_loop;

	if (code == MAP_FAILED)
		return 1;
	memcpy(code, __start_toy_loop, size);
	__builtin___clear_cache(code, code + size);
	printf("%d\n", (int)getpid());
	fflush(stdout);
	if (strcmp(argv[2], "cued") == 0)
		getchar();
	if (strcmp(argv[2], "early") == 0)
		write_map(code);
	if (strcmp(argv[2], "dump") == 0)
		run_with_dump(code, ms);
	else
		run_for(code, ms);
	if (strcmp(argv[2], "late") == 0)
		write_map(code);
	return 0;
}
