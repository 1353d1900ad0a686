/* plugin_reload HOW ROUNDS: a.so and b.so take turns at ./plugin.so, and only a.so's fa() ever
 * works. HOW is how one replaces the other: unlink, rename, overwrite, or preserve, which
 * overwrites and then sets the date back, as `cp -p` does. The last turn is a long one. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void install(const char *library, const char *how)
{
	const struct timespec dates[] = { { .tv_sec = 1000000 }, { .tv_sec = 1000000 } };
	const char *path = strcmp(how, "rename") == 0 ? "plugin.new" : "plugin.so";

	if (strcmp(how, "unlink") == 0)
		unlink(path);

	int from = open(library, O_RDONLY);
	int to = open(path, O_WRONLY | O_CREAT, 0755);

	sendfile(to, from, NULL, 1 << 24);
	if (strcmp(how, "preserve") == 0)
		futimens(to, dates);
	close(from);
	close(to);
	rename("plugin.new", "plugin.so");
}

static void take_turn(const char *library, const char *how, clock_t microseconds)
{
	install(library, how);

	void *plugin = dlopen("./plugin.so", RTLD_NOW);

	if (!plugin)
		exit(1);
	for (clock_t end = clock() + microseconds; microseconds && clock() < end;)
		((void (*)(long))dlsym(plugin, "fa"))(200000);
	dlclose(plugin);
}

int main(int argc, char **argv)
{
	for (int i = 0; argc == 3 && i < strtol(argv[2], NULL, 10); i++) {
		take_turn("a.so", argv[1], 2000);
		take_turn("b.so", argv[1], 0);
		usleep(5000);
	}
	take_turn("a.so", argv[1], 150000);
	return 0;
}
