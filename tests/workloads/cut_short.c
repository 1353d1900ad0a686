/* cut_short SCENE MS: makes long transfers for that long, with the mishaps that can befall them,
 * and exits with 1 at the first result that it would not get alone. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : err(1, "line %d: %s", __LINE__, #condition))
#define BLOCK (4 << 20)
#define MESSAGES 64

static unsigned char sent[BLOCK], received[BLOCK];
static struct iovec sent_parts[] = { { sent, 1500000 }, { sent + 1500000, BLOCK - 1500000 } };
static struct iovec received_parts[] = { { received, 900000 },
					 { received + 900000, BLOCK - 900000 } };
static int ends[2];

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec % 100000 * 1000 + now.tv_nsec / 1000000;
}

/* True in a child, which has the second end. The parent keeps the first. */
static bool fork_peer(void)
{
	pid_t child = fork();

	EXPECT(child >= 0);
	close(ends[child ? 1 : 0]);
	return !child;
}

static bool fork_unix_peer(int type)
{
	EXPECT(socketpair(AF_UNIX, type, 0, ends) == 0);
	return fork_peer();
}

static bool fork_tcp_peer(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	EXPECT(listener >= 0 && ends[0] >= 0);
	EXPECT(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0);
	EXPECT(getsockname(listener, (void *)&address, &size) == 0);
	EXPECT(connect(ends[0], (void *)&address, size) == 0);
	EXPECT((ends[1] = accept(listener, NULL, NULL)) >= 0);
	close(listener);
	return fork_peer();
}

static void await_peer(void)
{
	int status;

	close(ends[0]);
	EXPECT(wait(&status) > 0 && status == 0);
}

static void expect_block(ssize_t count)
{
	EXPECT(count == BLOCK && memcmp(sent, received, BLOCK) == 0);
	memset(received, 0, BLOCK);
}

static int new_file(void)
{
	int fd = open("cut_short.tmp", O_RDWR | O_CREAT | O_EXCL, 0600);

	EXPECT(fd >= 0 && unlink("cut_short.tmp") == 0);
	return fd;
}

static void copies(void)
{
	int from = new_file(), to = new_file();

	EXPECT(write(from, sent, BLOCK) == BLOCK);
	if (fork_unix_peer(SOCK_STREAM)) {
		expect_block(recvmsg(ends[1],
				     &(struct msghdr){ .msg_iov = received_parts, .msg_iovlen = 2 },
				     MSG_WAITALL));
		_exit(0);
	}
	EXPECT(sendfile(ends[0], from, &(off_t){ 0 }, BLOCK) == BLOCK);
	await_peer();
	EXPECT(sendfile(to, from, &(off_t){ 0 }, BLOCK) == BLOCK);
	expect_block(pread(to, received, BLOCK, 0));
#ifdef SYS_copy_file_range
	EXPECT(syscall(SYS_copy_file_range, from, &(loff_t){ 0 }, to, NULL, (size_t)BLOCK, 0) ==
	       BLOCK);
	expect_block(pread(to, received, BLOCK, BLOCK));
#endif
	close(from);
	close(to);
}

static void devices(void)
{
	int fd = open("/dev/urandom", O_RDONLY);

	EXPECT(fd >= 0 && readv(fd, received_parts, 2) == BLOCK);
	EXPECT(pread(fd, received, BLOCK, 0) == BLOCK && preadv(fd, received_parts, 2, 0) == BLOCK);
	close(fd);
}

static void messages(void)
{
	struct mmsghdr list[MESSAGES];
	struct iovec parts[MESSAGES];
	bool is_peer = fork_unix_peer(SOCK_DGRAM);
	const size_t size = BLOCK / MESSAGES;

	for (size_t i = 0; i < MESSAGES; i++) {
		parts[i] = (struct iovec){ (is_peer ? sent : received) + i * size, size };
		list[i] = (struct mmsghdr){ .msg_hdr = { .msg_iov = &parts[i], .msg_iovlen = 1 } };
	}
	alarm(20);
	for (int i = 0; i < 10; i++) {
		if (is_peer)
			EXPECT(sendmmsg(ends[1], list, MESSAGES, 0) == MESSAGES);
		else
			expect_block(recvmmsg(ends[0], list, MESSAGES, 0, NULL) * (ssize_t)size);
	}
	if (is_peer)
		_exit(0);
	await_peer();
}

static void reset_peer(void)
{
	usleep(3000);
	setsockopt(ends[1], SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
	_exit(0);
}

/* A reset is neither an end of file nor a SIGPIPE, whatever calls come between. */
static void resets(void)
{
	ssize_t count;

	if (fork_tcp_peer()) {
		EXPECT(write(ends[1], sent, BLOCK / 2) == BLOCK / 2);
		reset_peer();
	}
	while ((count = recv(ends[0], received, BLOCK, MSG_WAITALL)) > 0)
		getppid();
	EXPECT(count == -1 && errno == ECONNRESET);
	await_peer();
	if (fork_tcp_peer()) {
		recv(ends[1], received, BLOCK / 4, MSG_WAITALL);
		reset_peer();
	}
	while (send(ends[0], sent, BLOCK, 0) > 0)
		continue;
	EXPECT(errno == ECONNRESET);
	await_peer();
}

/* A write that has moved some of its data raises no SIGPIPE. */
static void hangups(void)
{
	if (fork_unix_peer(SOCK_STREAM)) {
		recv(ends[1], received, 1500000 - 100000, MSG_WAITALL);
		usleep(1000);
		_exit(0);
	}
	EXPECT(writev(ends[0], sent_parts, 2) > 0);
	await_peer();
}

/* The simpler calls that could move the same data are forbidden. */
static void filtered(void)
{
	struct sock_filter rules[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
				       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sendto, 1, 0),
				       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 0, 1),
				       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
				       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW) };

	if (fork_unix_peer(SOCK_STREAM)) {
		EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0);
		EXPECT(prctl(PR_SET_SECCOMP, 2UL, &(struct sock_fprog){ 5, rules }) == 0);
		EXPECT(writev(ends[1], sent_parts, 2) == BLOCK);
		EXPECT(sendmsg(ends[1], &(struct msghdr){ .msg_iov = sent_parts, .msg_iovlen = 2 },
			       0) == BLOCK);
		_exit(0);
	}
	for (int i = 0; i < 2; i++)
		expect_block(recv(ends[0], received, BLOCK, MSG_WAITALL));
	await_peer();
}

/* A read ends where a descriptor was passed, though it was told to wait for more. */
static void descriptors(void)
{
	struct cmsghdr control[2] = { { .cmsg_len = CMSG_LEN(sizeof(int)),
					.cmsg_level = SOL_SOCKET,
					.cmsg_type = SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ sent, 10 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = CMSG_SPACE(sizeof(int)) };

	alarm(20);
	if (!ends[0])
		EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	EXPECT(sendmsg(ends[1], &message, 0) == 10);
	EXPECT(recv(ends[0], received, 100, MSG_WAITALL) == 10);
}

static pid_t writer;

static void *write_parts(void *unused)
{
	__atomic_store_n(&writer, (pid_t)syscall(SYS_gettid), __ATOMIC_SEQ_CST);
	EXPECT(writev(ends[1], sent_parts, 2) > 0);
	return unused;
}

static bool is_writer_asleep(void)
{
	char path[64], text[256] = "";

	snprintf(path, sizeof(path), "/proc/%d/stat", __atomic_load_n(&writer, __ATOMIC_SEQ_CST));

	int fd = open(path, O_RDONLY);

	EXPECT(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0);
	close(fd);
	return strstr(text, ") S ");
}

/* A call keeps to its file when another takes over the descriptor's number. */
static void reopened(void)
{
	int other = new_file();
	struct stat status;
	pthread_t thread;

	EXPECT(pipe(ends) == 0 && pthread_create(&thread, NULL, write_parts, NULL) == 0);
	for (ssize_t done = 0, got; done < 1000000; done += got)
		EXPECT((got = read(ends[0], received, 4096)) > 0);
	while (!is_writer_asleep())
		usleep(100);
	EXPECT(dup2(other, ends[1]) == ends[1]);
	while (read(ends[0], received, BLOCK) > 0)
		continue;
	pthread_join(thread, NULL);
	EXPECT(fstat(other, &status) == 0 && status.st_size == 0);
	close(other);
	close(ends[0]);
	close(ends[1]);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { { "copies", copies },	       { "devices", devices },
		       { "messages", messages },       { "resets", resets },
		       { "hangups", hangups },	       { "filtered", filtered },
		       { "descriptors", descriptors }, { "reopened", reopened } };

	for (size_t i = 0; i < BLOCK; i++)
		sent[i] = (unsigned char)(i * i >> 7);
	for (size_t i = 0; argc > 2 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (strcmp(argv[1], scenes[i].name) != 0)
			continue;
		for (long end_ms = now_ms() + strtol(argv[2], NULL, 10); now_ms() < end_ms;)
			scenes[i].play();
		return 0;
	}
	return 2;
}
