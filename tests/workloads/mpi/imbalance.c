/* An MPI program in which every rank spends as long in even(), and rank N spends N + 1 times as
 * long in uneven() as rank 0. The ranks exchange a sum, to show that they can still talk. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static volatile unsigned sink;

static inline __attribute__((always_inline)) void spin(long milliseconds)
{
	for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
		for (int i = 0; i < 200000; i++)
			sink++;
}

__attribute__((noinline)) void even(void)
{
	spin(30);
}

__attribute__((noinline)) void uneven(int rank)
{
	spin(20L * (rank + 1));
}

int main(int argc, char **argv)
{
	int rank;
	int sum;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
	even();
	uneven(rank);
	if (rank == 0)
		printf("%d\n", sum);
	return MPI_Finalize();
}
