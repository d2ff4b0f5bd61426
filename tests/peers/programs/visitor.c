/* A plain MPI program, for running one MPI's library under another's launcher.
 *
 *     visitor LIBRARY collectives|abort|publish
 *
 * It fails unless its library's version string holds LIBRARY. On success each rank prints its
 * rank and the job's size, which tells a real job from several jobs of one rank. */
#include "check.h"

static void collectives(int rank, int size)
{
    int sum, word = rank == size - 1 ? 1234 : 0;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(sum, size * (size - 1) / 2);
    MPI_Bcast(&word, 1, MPI_INT, size - 1, MPI_COMM_WORLD);
    CHECK_EQ(word, 1234);

    int sent[size], received[size];
    for (int peer = 0; peer < size; peer++)
        sent[peer] = 100 * rank + peer;
    MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, MPI_COMM_WORLD);
    for (int peer = 0; peer < size; peer++)
        CHECK_EQ(received[peer], 100 * peer + rank);

    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    int per_node = getenv("RANKS_PER_NODE") ? atoi(getenv("RANKS_PER_NODE")) : size;
    int from_first = size - rank / per_node * per_node;
    CHECK_EQ(size_of(node), from_first < per_node ? from_first : per_node);
    MPI_Comm_free(&node);
}

static void abort_from_the_last_rank(int rank, int size)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1)
        MPI_Abort(MPI_COMM_WORLD, 42);
    /* Only the launcher can end this wait. */
    MPI_Recv(NULL, 0, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void publish(int rank)
{
    char port[MPI_MAX_PORT_NAME] = "harbour-7", found[MPI_MAX_PORT_NAME] = "";
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    if (rank == 0)
        CHECK_OK(MPI_Publish_name("ocean", MPI_INFO_NULL, port));
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_OK(MPI_Lookup_name("ocean", MPI_INFO_NULL, found));
    CHECK_STR(found, port);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        CHECK_OK(MPI_Unpublish_name("ocean", MPI_INFO_NULL, port));
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(MPI_Lookup_name("ocean", MPI_INFO_NULL, found) != MPI_SUCCESS);
}

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 3);
    MPI_Init(NULL, NULL);
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    MPI_Get_library_version(version, &length);
    if (!strstr(version, argv[1]))
        FAIL("the library is not %s but %s", argv[1], version);

    if (strcmp(argv[2], "collectives") == 0)
        collectives(rank, size);
    else if (strcmp(argv[2], "abort") == 0)
        abort_from_the_last_rank(rank, size);
    else if (strcmp(argv[2], "publish") == 0)
        publish(rank);
    else
        FAIL("unknown scenario %s", argv[2]);

    MPI_Finalize();
    printf("%d of %d\n", rank, size);
    return 0;
}
