/* Each rank needs a few entries of a distributed vector, as in a product with a sparse matrix.
 *
 * A rank knows only what it needs. MPIX_Sparse_alltoallv tells the owners, once. After that an
 * indexed exchange brings the values in every step, and each crosses to a node only once.
 *
 *     mpicc examples/halo.c -o halo && mpiexec -n 4 ./halo
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { OWNED = 100, OWNERS = 2, WANTED = 5, STEPS = 3 }; /* WANTED entries from each of OWNERS */

static double entry(MPI_Count index, int step)
{
    return index + 0.25 * step;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int owners[OWNERS];
    MPI_Count wanted[OWNERS * WANTED], recvcounts[OWNERS];
    MPI_Aint rdispls[OWNERS];
    for (int i = 0; i < OWNERS; i++) {
        owners[i] = (rank + 1 + i) % size;
        recvcounts[i] = WANTED;
        rdispls[i] = i * WANTED;
        for (int k = 0; k < WANTED; k++)
            wanted[i * WANTED + k] = owners[i] * OWNED + k * (i + 1);
    }

    /* Learn who asks this rank for which entries. */
    int askers, *asking;
    MPI_Count *sendcounts, *asked, total = 0;
    MPIX_Sparse_alltoallv(OWNERS, owners, wanted, recvcounts, rdispls, MPI_COUNT, &askers, &asking,
                          &sendcounts, &asked, MPI_COUNT, MPI_COMM_WORLD, MPI_INFO_NULL);
    MPI_Aint *sdispls = malloc(askers * sizeof *sdispls);
    for (int i = 0; i < askers; total += sendcounts[i++])
        sdispls[i] = total;

    MPI_Comm graph;
    MPI_Request exchange;
    double *outgoing = malloc(total * sizeof *outgoing), halo[OWNERS * WANTED];
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, OWNERS, owners, MPI_UNWEIGHTED, askers, asking,
                                   MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
    MPIX_Neighbor_alltoallv_indexed_init(outgoing, sendcounts, sdispls, asked, MPI_DOUBLE, halo,
                                         recvcounts, rdispls, wanted, MPI_DOUBLE, graph,
                                         MPI_INFO_NULL, &exchange);

    int right = 0, all = size * STEPS * OWNERS * WANTED;
    for (int step = 0; step < STEPS; step++) {
        for (MPI_Count i = 0; i < total; i++)
            outgoing[i] = entry(asked[i], step);
        MPI_Start(&exchange);
        /* Work on the rank's own entries would go here. */
        MPI_Wait(&exchange, MPI_STATUS_IGNORE);
        for (int i = 0; i < OWNERS * WANTED; i++)
            right += halo[i] == entry(wanted[i], step);
    }
    MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d of %d values are right\n", right, all);

    MPI_Request_free(&exchange);
    MPI_Comm_free(&graph);
    MPI_Free_mem(asking);
    MPI_Free_mem(sendcounts);
    MPI_Free_mem(asked);
    free(sdispls);
    free(outgoing);
    MPI_Finalize();
    return right != all;
}
