/* Exchanges messages between all ranks, then prints "RANK of SIZE on HOST with RANKS THERE". */
#include <unistd.h>

#include "check.h"

int main(void)
{
    MPI_Init(NULL, NULL);
    int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    int sent[size], received[size];
    for (int peer = 0; peer < size; peer++)
        sent[peer] = 100 * rank + peer;
    MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, MPI_COMM_WORLD);
    for (int peer = 0; peer < size; peer++)
        CHECK_EQ(received[peer], 100 * peer + rank);

    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    char host[256];
    gethostname(host, sizeof host);
    printf("%d of %d on %s with %d\n", rank, size, host, size_of(node));
    MPI_Comm_free(&node);
    return MPI_Finalize();
}
