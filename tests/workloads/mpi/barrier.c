/* Rank 0 works for a while, and the others wait for it in a barrier. */
#include <mpi.h>
#include <time.h>

static volatile unsigned sink;

__attribute__((noinline)) void work(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
		for (int i = 0; i < 200000; i++)
			sink++;
}

int main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank == 0)
		work();
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}
