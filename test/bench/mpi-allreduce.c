/* MPI_Allreduce of 32-bit sums, in place and back to back: mpi-allreduce BYTES SECONDS */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The seconds that the slowest rank took. */
static double run(void *buffer, int elements, long count)
{
	MPI_Barrier(MPI_COMM_WORLD);

	double began = MPI_Wtime();

	for (long i = 0; i < count; i++)
		MPI_Allreduce(MPI_IN_PLACE, buffer, elements, MPI_UINT32_T, MPI_SUM,
			      MPI_COMM_WORLD);

	double took = MPI_Wtime() - began;

	MPI_Allreduce(MPI_IN_PLACE, &took, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	return took;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	size_t bytes = strtoul(argv[1], NULL, 10);
	double seconds = strtod(argv[2], NULL);
	void *buffer = NULL;
	int elements = (int)(bytes / 4);
	int rank = 0;
	long count = 1;
	double took = 0;

	if (posix_memalign(&buffer, 4096, bytes))
		return 1;
	memset(buffer, 1, bytes);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	/* The first makes the connection, and the others warm up and find the count. */
	run(buffer, elements, 1);
	while ((took = run(buffer, elements, count)) < seconds / 4)
		count *= 2;
	count = 1 + (long)((double)count * seconds / took);
	took = run(buffer, elements, count);
	if (rank == 0)
		printf("%.1f\n", took / (double)count * 1e9);
	MPI_Finalize();
	free(buffer);
	return 0;
}
