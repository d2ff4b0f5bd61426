/* One rank's bad argument is an error on all, and leaves the communicator usable. With an argument,
 * the first error ends the job instead. */
#include "sparse.h"

static int rank, size, next, previous, is_last;

struct ring {
    MPI_Count sendcount, recvcount, *sent, *expected;
    MPI_Datatype sendtype, recvtype;
    MPI_Comm comm;
    MPI_Info info;
};

static int plan_and_run(struct ring it)
{
    int64_t data[] = {rank, -rank}, room[2] = {0};
    MPI_Aint start = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    int code = MPIX_Neighbor_alltoallv_indexed_init(data, &it.sendcount, &start, it.sent, it.sendtype, room, &it.recvcount, &start,
                                                    it.expected, it.recvtype, it.comm, it.info, &request);
    CHECK((code == MPI_SUCCESS) == (request != MPI_REQUEST_NULL));
    if (code == MPI_SUCCESS) {
        CHECK_OK(MPI_Start(&request));
        REFUSED(MPI_Start(&request), REQUEST);
        CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        CHECK(room[0] == previous && room[1] == -previous);
        CHECK_OK(MPI_Request_free(&request));
    }
    return code;
}

static MPI_Comm graph_of(int source)
{
    MPI_Comm comm;
    CHECK_OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &source, MPI_UNWEIGHTED, 1, &next, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm));
    return comm;
}

/* Only the last rank makes the change. */
#define SPOILED(call, change, class)                                                           \
    do {                                                                                       \
        __typeof__(good) it = good;                                                            \
        if (is_last)                                                                           \
            change;                                                                            \
        REFUSED(call(it), class);                                                              \
        CHECK_OK(call(good));                                                                  \
    } while (0)

static void indexed(MPI_Info nonsense)
{
    MPI_Count indices[] = {10, 11}, swapped[] = {11, 10};
    struct ring good = {2, 2, indices, indices, MPI_INT64_T, MPI_INT64_T, graph_of(previous), MPI_INFO_NULL}, other = good;
    SPOILED(plan_and_run, it.expected = swapped, NOT_SAME);
    SPOILED(plan_and_run, it.sent = swapped, NOT_SAME);
    SPOILED(plan_and_run, it.recvcount = 1, NOT_SAME);
    SPOILED(plan_and_run, it.recvcount = 0, NOT_SAME);
    SPOILED(plan_and_run, it.sendcount = 0, NOT_SAME);
    SPOILED(plan_and_run, it.sendcount = -1, COUNT);
    SPOILED(plan_and_run, it.sent = NULL, ARG);
    SPOILED(plan_and_run, it.recvtype = MPI_INT, TYPE);
    SPOILED(plan_and_run, it.sendtype = MPI_DATATYPE_NULL, TYPE);
    SPOILED(plan_and_run, it.info = nonsense, INFO_VALUE);
    other.comm = MPI_COMM_WORLD;
    REFUSED(plan_and_run(other), TOPOLOGY);
    /* A graph whose ends disagree. */
    other.comm = graph_of(is_last ? rank : previous);
    REFUSED(plan_and_run(other), NOT_SAME);
}

struct letter {
    int outdegree, *destinations;
    MPI_Count sendcount, recvcount;
    MPI_Datatype recvtype;
    MPI_Comm comm;
    MPI_Info info;
    int is_varied, is_in_place;
};

static int discover(struct letter it)
{
    int values[] = {rank, rank, rank}, *data = it.is_in_place ? MPI_IN_PLACE : values;
    int indegree = -1, *sources = NULL, *room = NULL;
    MPI_Count *counts = NULL;
    MPI_Aint start = 0;
    int code = it.is_varied
        ? MPIX_Sparse_alltoallv(it.outdegree, it.destinations, data, &it.sendcount, &start, MPI_INT, &indegree, &sources, &counts, &room, it.recvtype, it.comm, it.info)
        : MPIX_Sparse_alltoall(it.outdegree, it.destinations, data, it.sendcount, MPI_INT, &indegree, &sources, &room, it.recvcount, it.recvtype, it.comm, it.info);
    if (code != MPI_SUCCESS) {
        CHECK(indegree == -1 && !sources && !counts && !room);
        return code;
    }
    CHECK(indegree == 1 && sources[0] == previous && room[1] == previous);
    CHECK_OK(MPI_Free_mem(sources));
    CHECK_OK(MPI_Free_mem(counts));
    CHECK_OK(MPI_Free_mem(room));
    return code;
}

static void discovery(int is_varied, MPI_Info nonsense)
{
    int negative = -77;
    MPI_Aint before = -8;
    MPI_Datatype pair, backwards;
    MPI_Comm half;
    CHECK_OK(MPI_Type_create_hindexed_block(1, 2, &before, MPI_INT, &backwards));
    CHECK_OK(MPI_Type_commit(&backwards));
    CHECK_OK(MPI_Type_contiguous(2, MPI_INT, &pair));
    struct letter good = {1, &next, 2, 2, MPI_INT, MPI_COMM_WORLD, MPI_INFO_NULL, is_varied, 0}, other = good;
    SPOILED(discover, it.outdegree = -1, COUNT);
    SPOILED(discover, it.destinations = NULL, ARG);
    SPOILED(discover, it.destinations = &size, RANK);
    SPOILED(discover, it.destinations = &negative, RANK);
    SPOILED(discover, it.sendcount = -1, COUNT);
    SPOILED(discover, it.is_in_place = 1, BUFFER);
    SPOILED(discover, it.recvtype = backwards, TYPE);
    SPOILED(discover, it.recvtype = pair, TYPE);
    SPOILED(discover, it.info = nonsense, INFO_VALUE);

    /* A part of the wrong length is its receiver's error alone. */
    CHECK_OK(MPI_Type_commit(&pair));
    other.sendcount = is_last ? 3 : 2;
    other.recvcount = 1;
    other.recvtype = pair;
    CHECK_CLASS(discover(other), rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);

    CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half));
    CHECK_OK(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &other.comm));
    REFUSED(discover(other), COMM);
}

int main(int argc, char **argv)
{
    CHECK_OK(MPI_Init(&argc, &argv));
    if (argc == 1)
        CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    next = (rank + 1) % size, previous = (rank + size - 1) % size, is_last = rank == size - 1;
    MPI_Info nonsense = hint("4step");
    indexed(nonsense);
    discovery(0, nonsense);
    discovery(1, nonsense);
    CHECK_OK(MPI_Finalize());
}
