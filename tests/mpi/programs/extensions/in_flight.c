/* Indexed exchanges that outlive their communicator, start in any order, and overlap with
 * discoveries; and the same from several threads. */
#include <pthread.h>

#include "sparse.h"

enum { REQUESTS = LENGTH(MODES), ROUNDS = 6, THREADS = 2 };

static int rank, size;

/* This rank's one value goes to every rank. */
static MPI_Request plan(MPI_Comm graph, MPI_Datatype type, const char *mode, const int *value, int *room)
{
    MPI_Count counts[MOST_RANKS], indices[MOST_RANKS] = {0};
    MPI_Aint sdispls[MOST_RANKS] = {0}, rdispls[MOST_RANKS];
    MPI_Info info = hint(mode);
    MPI_Request request;
    for (int peer = 0; peer < size; peer++)
        counts[peer] = 1, rdispls[peer] = peer;
    CHECK_OK(MPIX_Neighbor_alltoallv_indexed_init(value, counts, sdispls, indices, type, room, counts, rdispls, indices, type, graph, info, &request));
    CHECK_OK(MPI_Info_free(&info));
    return request;
}

static void discover_previous(MPI_Comm comm, int round)
{
    int next = (rank + 1) % size, indegree, *sources, *room;
    CHECK_OK(MPIX_Sparse_alltoall(1, &next, &round, 1, MPI_INT, &indegree, &sources, &room, 1, MPI_INT, comm, MPI_INFO_NULL));
    CHECK(indegree == 1 && (sources[0] + 1) % size == rank && room[0] == round);
    CHECK_OK(MPI_Free_mem(sources));
    CHECK_OK(MPI_Free_mem(room));
}

static void *overlap(void *argument)
{
    MPI_Comm *graph = argument;
    MPI_Request requests[REQUESTS];
    MPI_Datatype type;
    int values[REQUESTS], rooms[REQUESTS][MOST_RANKS];
    CHECK_OK(MPI_Type_dup(MPI_INT, &type));
    for (int i = 0; i < REQUESTS; i++)
        requests[i] = plan(*graph, type, MODES[i], &values[i], rooms[i]);
    CHECK_OK(MPI_Type_free(&type));
    for (int round = 0; round < ROUNDS; round++) {
        for (int step = 0; step < REQUESTS; step++) {
            int i = (rank + round + step) % REQUESTS;
            values[i] = (round * REQUESTS + i) * size + rank;
            CHECK_OK(MPI_Start(&requests[i]));
        }
        if (round < ROUNDS / 2)
            discover_previous(*graph, round);
        if (round == ROUNDS / 2)
            CHECK_OK(MPI_Comm_free(graph));
        for (int step = REQUESTS; step > 0; step--) {
            int i = (rank + step) % REQUESTS;
            CHECK_OK(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
            for (int peer = 0; peer < size; peer++)
                CHECK_EQ(rooms[i][peer], (round * REQUESTS + i) * size + peer);
        }
    }
    for (int i = 0; i < REQUESTS; i++)
        CHECK_OK(MPI_Request_free(&requests[i]));
    return NULL;
}

static void elements_of_no_size(void)
{
    MPI_Comm graph = complete_graph(NULL);
    MPI_Datatype nothing;
    CHECK_OK(MPI_Type_contiguous(0, MPI_INT, &nothing));
    CHECK_OK(MPI_Type_commit(&nothing));
    for (int i = 0; i < REQUESTS; i++) {
        int untouched = -1;
        MPI_Request request = plan(graph, nothing, MODES[i], &rank, &untouched);
        CHECK_OK(MPI_Start(&request));
        CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        CHECK_EQ(untouched, -1);
        CHECK_OK(MPI_Request_free(&request));
    }
    CHECK_OK(MPI_Type_free(&nothing));
    CHECK_OK(MPI_Comm_free(&graph));
}

int main(void)
{
    int provided;
    pthread_t threads[THREADS];
    MPI_Comm graphs[THREADS];
    CHECK_OK(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided));
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    elements_of_no_size();
    graphs[0] = complete_graph(NULL);
    overlap(&graphs[0]);
    for (int i = 0; i < THREADS; i++)
        graphs[i] = complete_graph(NULL);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, overlap, &graphs[i]), 0);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
    CHECK_OK(MPI_Finalize());
}
