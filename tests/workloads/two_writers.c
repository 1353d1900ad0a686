/* Calls write() 30 times from often() and 10 times from seldom(), and from nowhere else. */
#include <fcntl.h>
#include <unistd.h>

static int fd, written;

static __attribute__((noinline)) void often(void)
{
	for (int i = 0; i < 30; i++)
		written += write(fd, "a", 1) == 1;
}

static __attribute__((noinline)) void seldom(void)
{
	for (int i = 0; i < 10; i++)
		written += write(fd, "b", 1) == 1;
}

int main(void)
{
	fd = open("/dev/null", O_WRONLY);
	often();
	usleep(1000);
	seldom();
	return written != 40;
}
