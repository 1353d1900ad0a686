/* Prints what the calls that src/compat/glibc.c repairs give, or "failed". */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>

static void show(const char *name, int worked, long long value)
{
	if (worked)
		printf("%s %lld\n", name, value);
	else
		printf("%s failed\n", name);
}

int main(void)
{
	struct rlimit limit = { 100, 200 };
	struct stat status = { 0 };
	char byte;
	int worked;

	show("setrlimit", setrlimit(RLIMIT_NOFILE, &limit) == 0, 0);
	limit = (struct rlimit){ 0 };
	worked = getrlimit(RLIMIT_NOFILE, &limit) == 0;
	show("getrlimit", worked, (long long)limit.rlim_cur * 1000 + (long long)limit.rlim_max);
	worked = getrlimit(RLIMIT_CPU, &limit) == 0;
	show("unlimited", worked, limit.rlim_max == RLIM_INFINITY);
	worked = fstat(open("/bin", O_RDONLY), &status) == 0;
	show("fstat", worked, S_ISDIR(status.st_mode));
	show("opendir", opendir("/") != NULL, 0);
	show("getrandom", getrandom(&byte, 1, GRND_INSECURE) == 1, 0);
	return 0;
}
