/* surprises SCENE MS: checks the result of every system call and signal, for that long, and exits
 * with 1 at the first that would not happen to it alone. It keeps busy between calls, so that a
 * sampler often finds it running just before one. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : err(1, "line %d: %s", __LINE__, #condition))
#define BLOCK (1 << 20)

static volatile long sink;
static unsigned char sent[BLOCK], received[BLOCK];
static const char *self;

static void spin(long rounds)
{
	for (long i = 0; i < rounds; i++)
		sink = i;
}

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec % 100000 * 1000 + now.tv_nsec / 1000000;
}

static void *echo(void *fds)
{
	for (char byte; read(((int *)fds)[1], &byte, 1) == 1;) {
		spin(20000);
		EXPECT(write(((int *)fds)[1], &byte, 1) == 1);
	}
	return NULL;
}

/* Calls that the kernel never restarts, and some that it does. */
static void waits(void)
{
	static int fds[2], poller;
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = 77 };
	struct timespec brief = { 0, 20000 };
	pthread_t thread;
	sigset_t signals;
	char byte = 1;

	if (!poller) {
		EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0);
		EXPECT(setsockopt(fds[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 100, 0 },
				  sizeof(struct timeval)) == 0);
		poller = epoll_create1(0);
		EXPECT(epoll_ctl(poller, EPOLL_CTL_ADD, fds[0], &event) == 0);
		EXPECT(pthread_create(&thread, NULL, echo, fds) == 0);
	}
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR2);
	spin(20000);
	EXPECT(write(fds[0], &byte, 1) == 1);
	EXPECT(epoll_wait(poller, &event, 1, -1) == 1 && event.data.u32 == 77);
	EXPECT(read(fds[0], &byte, 1) == 1);
	spin(20000);
	EXPECT(write(fds[0], &byte, 1) == 1 && recv(fds[0], &byte, 1, 0) == 1);
	spin(20000);
	EXPECT(sigtimedwait(&signals, NULL, &brief) == -1 && errno == EAGAIN);
	spin(20000);
	EXPECT(nanosleep(&brief, NULL) == 0 && ppoll(NULL, 0, &brief, NULL) == 0);
}

static void *take_blocks(void *ends)
{
	const int *fds = ends;

	for (;;) {
		for (ssize_t done = 0, got; done < BLOCK; done += got)
			EXPECT((got = read(fds[0], received + done, BLOCK - done)) > 0);
		EXPECT(memcmp(sent, received, BLOCK) == 0);
		EXPECT(recv(fds[2], received, BLOCK, MSG_WAITALL) == BLOCK);
		EXPECT(memcmp(sent, received, BLOCK) == 0);
	}
	return NULL;
}

/* Calls that a signal would end with part of their count. */
static void transfers(void)
{
	static int fds[4], zero, turn;
	static unsigned char scratch[BLOCK];
	struct iovec parts[] = { { sent, 300000 }, { sent, 0 }, { sent + 300000, BLOCK - 300000 } };
	pthread_t thread;

	if (!zero) {
		for (size_t i = 0; i < BLOCK; i++)
			sent[i] = (unsigned char)(i * i >> 7);
		zero = open("/dev/zero", O_RDONLY);
		EXPECT(pipe(fds) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, fds + 2) == 0);
		EXPECT(pthread_create(&thread, NULL, take_blocks, fds) == 0);
	}
	if (turn++ % 2) {
		EXPECT(write(fds[1], sent, BLOCK) == BLOCK);
		EXPECT(send(fds[3], sent, BLOCK, 0) == BLOCK);
	} else {
		EXPECT(writev(fds[1], parts, 3) == BLOCK);
		EXPECT(sendmsg(fds[3], &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 3 }, 0) ==
		       BLOCK);
	}
	scratch[BLOCK - 1] = 1;
	EXPECT(read(zero, scratch, BLOCK) == BLOCK && !scratch[BLOCK - 1]);
	EXPECT(syscall(SYS_getrandom, scratch, 100000, 0) == 100000 || errno == ENOSYS);
}

static volatile sig_atomic_t last_value, alarms;

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (number == SIGALRM)
		alarms++;
	else if (info->si_code != SI_QUEUE || info->si_value.sival_int != ++last_value)
		abort();
}

/* Each signal comes once, in order and with its details, and does interrupt a call. */
static void signals(void)
{
	static int poller, value;
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };
	sigset_t alarm_only, none;
	int before = alarms;

	poller = poller ?: epoll_create1(0);
	sigemptyset(&none);
	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarm_only, NULL);
	sigaction(SIGALRM, &action, NULL);
	sigaction(SIGRTMIN, &action, NULL);
	for (int i = 0; i < 20; i++) {
		spin(2000);
		EXPECT(sigqueue(getpid(), SIGRTMIN, (union sigval){ .sival_int = ++value }) == 0);
		EXPECT(last_value == value);
	}
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 30 }, NULL);
	spin(20000);
	EXPECT(epoll_pwait(poller, &(struct epoll_event){ 0 }, 1, 20000, &none) == -1);
	EXPECT(errno == EINTR && alarms == before + 1);
}

/* A parent hears of a stop, a continuation and a death once each, and of nothing else. */
static void jobs(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		for (;;)
			spin(1000);
	usleep(2000);
	EXPECT(waitpid(child, &status, WNOHANG | WUNTRACED | WCONTINUED) == 0);
	kill(child, SIGSTOP);
	EXPECT(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
	usleep(1000);
	EXPECT(waitpid(child, &status, WNOHANG | WUNTRACED | WCONTINUED) == 0);
	kill(child, SIGCONT);
	EXPECT(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
	usleep(1000);
	kill(child, SIGTERM);
	EXPECT(waitpid(child, &status, WUNTRACED | WCONTINUED) == child);
	EXPECT(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

static void *exec_self(void *unused)
{
	spin(100000);
	execl(self, self, "exit", NULL);
	return unused;
}

static void *spin_on(void *unused)
{
	spin(2000000000);
	return unused;
}

/* Children that exec, from their first thread or another, and children that crash. */
static void endings(void)
{
	static int turn;
	int way = turn++ % 3;
	pid_t child = fork();
	pthread_t thread;
	int status;

	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		pthread_create(&thread, NULL, spin_on, NULL);
		if (way == 0)
			exec_self(NULL);
		if (way == 1)
			pthread_create(&thread, NULL, exec_self, NULL);
		spin(way == 1 ? 2000000000 : 100000);
		__builtin_trap();
	}
	EXPECT(waitpid(child, &status, WUNTRACED) == child);
	EXPECT(way == 2 ? WIFSIGNALED(status) : WIFEXITED(status) && WEXITSTATUS(status) == 42);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { { "waits", waits },
		       { "transfers", transfers },
		       { "signals", signals },
		       { "jobs", jobs },
		       { "endings", endings } };

	self = argv[0];
	for (size_t i = 0; argc > 2 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (strcmp(argv[1], scenes[i].name) != 0)
			continue;
		for (long end_ms = now_ms() + strtol(argv[2], NULL, 10); now_ms() < end_ms;)
			scenes[i].play();
		return 0;
	}
	return 42;
}
