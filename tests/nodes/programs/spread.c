/* Every rank exchanges long messages with every other, and prints its place in the job. With an
 * argument, the ranks then go on exchanging for ever. It builds with any MPI. */
#include "check.h"
#include <unistd.h>

enum { WORDS = 20000 };

static void exchange(int rank, int size)
{
    int *sent = malloc(2 * size * WORDS * sizeof *sent), *received = sent + size * WORDS;
    for (int i = 0; i < size * WORDS; i++)
        sent[i] = rank * size * WORDS + i;
    MPI_Alltoall(sent, WORDS, MPI_INT, received, WORDS, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < size * WORDS; i++)
        CHECK_EQ(received[i], (i / WORDS * size + rank) * WORDS + i % WORDS);
    free(sent);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int length, rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    char host[MPI_MAX_PROCESSOR_NAME];
    MPI_Comm node;
    MPI_Get_processor_name(host, &length);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    exchange(rank, size);
    printf("%d/%d on %s %d/%d\n", rank, size, host, rank_in(node), size_of(node));
    fflush(stdout);
    for (; argc > 1; usleep(20000))
        exchange(rank, size);
    MPI_Comm_free(&node);
    return MPI_Finalize();
}
