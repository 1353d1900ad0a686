/* scenes SCENE [ARGUMENT...]: small programs whose profiles are known. Each spin takes CPU time,
 * not time on the wall, so a busy machine changes nothing. */
#define _GNU_SOURCE 1

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef HOT
#define HOT hot
#endif

static volatile uint64_t sink;
static pthread_barrier_t cue;

static double thread_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* The constant keeps the compiler from merging the copies. */
#define SPINNER(name, constant)                                         \
	void name(double ms);                                           \
	__attribute__((noinline)) void name(double ms)                  \
	{                                                               \
		for (double end = thread_ms() + ms; thread_ms() < end;) \
			for (int i = 0; i < 100000; i++)                \
				sink = (constant);                      \
	}

SPINNER(HOT, 1)
SPINNER(in_old_thread, 2)
SPINNER(in_new_thread, 3)
SPINNER(in_child, 4)

static double number(const char *text)
{
	return text ? strtod(text, NULL) : 0;
}

static void await_cue(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
}

/* spin MS */
static void spin(char **argv)
{
	HOT(number(argv[0]));
}

/* cued MS: spins once for each line of input, and says when it has. */
static void cued(char **argv)
{
	for (await_cue(); !feof(stdin); await_cue())
		HOT(number(argv[0]));
}

/* children COUNT MS: forks them in turn, with no exec. */
static void children(char **argv)
{
	for (int i = 0; i < number(argv[0]); i++) {
		if (fork() == 0) {
			/* As a regular-expression library does, for its compiled patterns. */
			if (mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
			    MAP_FAILED)
				_exit(1);
			in_child(number(argv[1]));
			_exit(0);
		}
		wait(NULL);
	}
}

/* plugins PATH FUNCTION...: each is unloaded before the next, which tends to take its place. */
static void plugins(char **argv)
{
	for (; argv[0] && argv[1]; argv += 2) {
		void *plugin = dlopen(argv[0], RTLD_NOW);
		void (*function)(double) = plugin ? dlsym(plugin, argv[1]) : NULL;

		if (!function)
			exit(1);
		function(100);
		dlclose(plugin);
	}
}

static void flood_with_mappings(void)
{
	await_cue();
	for (int i = 0; i < 5000; i++)
		munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		       4096);
}

/* hidden-exec PATH ARGUMENT...: a flood of mappings hides an exec. */
static void hidden_exec(char **argv)
{
	flood_with_mappings();
	execv(argv[0], argv);
}

static void *exec_on_cue(void *argv)
{
	pthread_barrier_wait(&cue);
	execv(*(char **)argv, argv);
	return NULL;
}

/* thread-exec PATH ARGUMENT...: the first thread has work to do before the second execs. */
static void thread_exec(char **argv)
{
	pthread_t thread;

	pthread_barrier_init(&cue, NULL, 2);
	pthread_create(&thread, NULL, exec_on_cue, argv);
	await_cue();
	in_old_thread(20);
	pthread_barrier_wait(&cue);
	pthread_join(thread, NULL);
}

static void *cued_thread(void *argv)
{
	cued(argv);
	return NULL;
}

/* leaderless MS: as cued, after the first thread has ended. */
static void leaderless(char **argv)
{
	pthread_t thread;

	pthread_create(&thread, NULL, cued_thread, argv);
	pthread_exit(NULL);
}

/* hidden-plugin PATH FUNCTION: a flood of mappings hides the loading of a plugin. */
static void hidden_plugin(char **argv)
{
	flood_with_mappings();

	void (*function)(double) = dlsym(dlopen(argv[0], RTLD_NOW), argv[1]);

	await_cue();
	function(200);
	await_cue();
}

static double thread_work_ms;

static void *new_thread(void *unused)
{
	in_new_thread(100);
	return unused;
}

static void *old_thread(void *is_first)
{
	pthread_t thread;

	pthread_barrier_wait(&cue);
	in_old_thread(thread_work_ms);
	if (is_first && pthread_create(&thread, NULL, new_thread, NULL) == 0) {
		pthread_join(thread, NULL);
		children((char *[]){ "1", "100" });
	}
	return NULL;
}

/* server THREADS MS: on cue each spins, and the first then starts a thread and a child of 100 ms.
 */
static void server(char **argv)
{
	static pthread_t threads[1000];
	unsigned count = (unsigned)number(argv[0]);

	thread_work_ms = number(argv[1]);
	pthread_barrier_init(&cue, NULL, count + 1);
	for (unsigned i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, old_thread, i ? NULL : &cue) != 0)
			exit(1);
	await_cue();
	pthread_barrier_wait(&cue);
	for (unsigned i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static uint64_t wander(uint64_t path, int depth);

#define WANDERER(name, constant)                                                 \
	__attribute__((noinline)) static uint64_t name(uint64_t path, int depth) \
	{                                                                        \
		return sink = wander(path >> 1, depth - 1) + (constant);         \
	}

WANDERER(turn_left, 1) /* NOLINT(misc-no-recursion) */
WANDERER(turn_right, 2) /* NOLINT(misc-no-recursion) */

static uint64_t wander(uint64_t path, int depth) /* NOLINT(misc-no-recursion) */
{
	for (int i = 0; !depth && i < 10000; i++)
		sink = path;
	return !depth ? 0 : path & 1 ? turn_left(path, depth) : turn_right(path, depth);
}

/* maze MS: no stack is like any before it. */
static void maze(char **argv)
{
	for (uint64_t path = 1; thread_ms() < number(argv[0]);)
		wander(path = path * 6364136223846793005U + 1442695040888963407U, 60);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(char **argv);
	} scenes[] = { { "spin", spin },
		       { "cued", cued },
		       { "children", children },
		       { "plugins", plugins },
		       { "hidden-plugin", hidden_plugin },
		       { "hidden-exec", hidden_exec },
		       { "thread-exec", thread_exec },
		       { "leaderless", leaderless },
		       { "server", server },
		       { "maze", maze } };

	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].play(argv + 2);
			return 0;
		}
	}
	return 2;
}
