/* Programs whose elapsed time is known, for --wall.
 *
 *   split ROUNDS MICROSECONDS   each round is 40% work, 30% sleep, 20% on a mutex and 10% on a pipe
 *   twins ROUNDS MICROSECONDS   two callers sleep 3 to 1, with the same registers and frame sizes
 *   kinds                       a thread for each kind of wait, until its input ends
 *   idle THREADS MILLISECONDS   the same, with threads that wake up that often
 *   renames                     sleeps 150 ms as "first", and 50 ms as "second"
 *   execs 10                    works for 2 ms, and then runs itself with one less
 *   pingpong TRIPS              two threads and two pipes
 *
 * The first two print the milliseconds that the first thread really spent in each function. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static pthread_mutex_t contended = PTHREAD_MUTEX_INITIALIZER;
static int requests[2], replies[2];
static long rounds;
static long long tenth_ns;
static volatile long sink;

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static KEPT void nap(long long ns)
{
	struct timespec time = { (time_t)(ns / 1000000000), (long)(ns % 1000000000) };

	if (nanosleep(&time, NULL) != 0)
		err(1, "nanosleep");
}

static void send_byte(int fd)
{
	if (write(fd, "", 1) != 1)
		err(1, "write");
}

static void receive_byte(int fd)
{
	if (read(fd, &(char){ 0 }, 1) != 1)
		err(1, "read");
}

static pthread_t spawn(void *(*work)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, NULL) != 0)
		errx(1, "pthread_create");
	return thread;
}

static KEPT void works(void)
{
	for (long long end_ns = now_ns() + 4LL * tenth_ns; now_ns() < end_ns;)
		for (int i = 0; i < 2000; i++)
			sink++;
	/* The partner may take the CPU here, and a preemption goes to the nearest sample's stack.
	 */
	send_byte(requests[1]);
	sink++;
}

static KEPT void sleeps(void)
{
	nap(3LL * tenth_ns);
	sink++;
}

static KEPT void locks(void)
{
	pthread_mutex_lock(&contended);
	pthread_mutex_unlock(&contended);
	sink++;
}

static KEPT void reads(void)
{
	receive_byte(replies[0]);
	sink++;
}

static void *partner(void *unused)
{
	prctl(PR_SET_NAME, "partner");
	for (long i = 0; i < rounds; i++) {
		receive_byte(requests[0]);
		pthread_mutex_lock(&contended);
		nap(5LL * tenth_ns);
		pthread_mutex_unlock(&contended);
		nap(tenth_ns);
		send_byte(replies[1]);
	}
	return unused;
}

static KEPT void often(void)
{
	for (volatile int i = 0; i < 3; i++)
		nap(tenth_ns);
}

static KEPT void seldom(void)
{
	for (volatile int i = 0; i < 1; i++)
		nap(tenth_ns);
}

struct phase {
	const char *name; /* NULL ends a list */
	void (*run)(void);
	long long spent_ns;
};

static void time_phases(struct phase *phases)
{
	long long last_ns = now_ns();

	for (long i = 0; i < rounds; i++) {
		for (struct phase *phase = phases; phase->name; phase++) {
			phase->run();

			long long ended_ns = now_ns();

			phase->spent_ns += ended_ns - last_ns;
			last_ns = ended_ns;
		}
	}
	for (struct phase *phase = phases; phase->name; phase++)
		printf("%s %.3f\n", phase->name, (double)phase->spent_ns / 1e6);
}

static void *on_sleep(void *unused)
{
	nap(3600 * 1000000000LL);
	return unused;
}

static void *on_mutex(void *unused)
{
	locks();
	return unused;
}

static void *on_pipe(void *unused)
{
	reads();
	return unused;
}

static void *on_poll(void *unused)
{
	poll(&(struct pollfd){ .fd = requests[0], .events = POLLIN }, 1, -1);
	errx(1, "poll ended");
	return unused;
}

static void *on_socket(void *unused)
{
	struct sockaddr_in here = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&here, sizeof(here)) != 0 || listen(fd, 1) != 0)
		err(1, "listen");
	sink = accept(fd, NULL, NULL);
	return unused;
}

static void *on_file_lock(void *unused)
{
	for (int i = 0; i < 2; i++)
		if (flock(open("locked", O_CREAT | O_RDWR, 0600), LOCK_EX) != 0)
			err(1, "flock");
	return unused;
}

static void *on_child(void *unused)
{
	if (!fork()) {
		close(replies[1]);
		_exit(read(replies[0], &(char){ 0 }, 1) != 0);
	}
	sink = wait(NULL);
	return unused;
}

static void *stirs(void *unused)
{
	for (;;)
		nap(tenth_ns);
	return unused;
}

static void *echoes(void *unused)
{
	for (long i = 0; i < rounds; i++) {
		receive_byte(requests[0]);
		send_byte(replies[1]);
	}
	return unused;
}

static void await_end_of_input(void)
{
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
}

static void wait_in_every_way(void)
{
	void *(*const ways[])(void *) = { on_sleep,  on_mutex,	   on_pipe, on_poll,
					  on_socket, on_file_lock, on_child };

	pthread_mutex_lock(&contended);
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
		spawn(ways[i]);
	await_end_of_input();
}

static void play_pingpong(void)
{
	long long began_ns = now_ns();
	pthread_t other = spawn(echoes);

	for (long i = 0; i < rounds; i++) {
		send_byte(requests[1]);
		receive_byte(replies[0]);
	}
	pthread_join(other, NULL);
	printf("pingpong %.3f\n", (double)(now_ns() - began_ns) / 1e6);
}

static void run_again(const char *program)
{
	char fewer[24];

	while (clock() < 2000 * (11 - rounds))
		sink++;
	snprintf(fewer, sizeof(fewer), "%ld", rounds - 1);
	if (rounds)
		execl(program, program, "execs", fewer, NULL);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	tenth_ns = argc > 3 ? strtoll(argv[3], NULL, 10) * 100 : 0;
	if (pipe(requests) != 0 || pipe(replies) != 0)
		err(1, "pipe");
	if (strcmp(scene, "split") == 0) {
		spawn(partner);
		time_phases((struct phase[]){ { "works", works, 0 },
					      { "sleeps", sleeps, 0 },
					      { "locks", locks, 0 },
					      { "reads", reads, 0 },
					      { NULL, NULL, 0 } });
	} else if (strcmp(scene, "twins") == 0) {
		time_phases((struct phase[]){
			{ "often", often, 0 }, { "seldom", seldom, 0 }, { NULL, NULL, 0 } });
	} else if (strcmp(scene, "kinds") == 0) {
		wait_in_every_way();
	} else if (strcmp(scene, "idle") == 0) {
		tenth_ns *= 10000; /* now all of the milliseconds */
		for (long i = 0; i < rounds; i++) {
			spawn(stirs);
			nap(i % 7 * 100000); /* so that they do not all wake at once */
		}
		await_end_of_input();
	} else if (strcmp(scene, "renames") == 0) {
		prctl(PR_SET_NAME, "first");
		nap(150000000);
		prctl(PR_SET_NAME, "second");
		nap(50000000);
	} else if (strcmp(scene, "execs") == 0) {
		run_again(argv[0]);
	} else if (strcmp(scene, "pingpong") == 0) {
		play_pingpong();
	} else {
		errx(2, "no such scene");
	}
	return 0;
}
