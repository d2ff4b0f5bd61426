/* What crosses the network, by the library's counters, on 3 nodes of 3 ranks. Every rank sends the
 * same values to every other. */
#include "sparse.h"

enum { NODES = 3, PER_NODE = 3, RANKS = NODES * PER_NODE, SHORT = 500, LONG = 10000 };
enum { DIRECT = RANKS * (RANKS - PER_NODE), TWO_STEP = RANKS * (NODES - 1), THREE_STEP = NODES * (NODES - 1) };

struct traffic {
    long long messages, bytes;
};

static struct traffic so_far(void)
{
    return (struct traffic){counter("muster_network_messages"), counter("muster_network_bytes")};
}

/* Of all ranks together. */
static struct traffic since(struct traffic before)
{
    struct traffic now = so_far(), all = {now.messages - before.messages, now.bytes - before.bytes};
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &all, 2, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD));
    return all;
}

static struct traffic indexed(MPI_Comm graph, MPI_Info info, int values)
{
    static double data[LONG], room[RANKS * LONG];
    static MPI_Count sent[RANKS * LONG], expected[RANKS * LONG];
    MPI_Count counts[RANKS];
    MPI_Aint sdispls[RANKS] = {0}, rdispls[RANKS];
    MPI_Request request;
    int rank = rank_in(graph);
    for (int i = 0; i < RANKS * values; i++) {
        counts[i / values] = values;
        rdispls[i / values] = i / values * values;
        data[i % values] = sent[i] = rank * values + i % values;
        expected[i] = i;
        room[i] = -1;
    }
    CHECK_OK(MPIX_Neighbor_alltoallv_indexed_init(data, counts, sdispls, sent, MPI_DOUBLE, room, counts, rdispls, expected, MPI_DOUBLE, graph, info, &request));
    struct traffic before = so_far();
    CHECK_OK(MPI_Start(&request));
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    struct traffic used = since(before);
    for (int i = 0; i < RANKS * values; i++)
        CHECK(room[i] == i);
    CHECK_OK(MPI_Request_free(&request));
    return used;
}

/* The messages beyond those of a discovery in which nobody sends. */
static long long discovery(MPI_Comm comm, MPI_Info info)
{
    long long messages[2];
    int ranks[RANKS];
    for (int i = 0; i < RANKS; i++)
        ranks[i] = i;
    for (int sends = 0; sends < 2; sends++) {
        int indegree, *sources, *room;
        struct traffic before = so_far();
        CHECK_OK(MPIX_Sparse_alltoall(sends * RANKS, ranks, ranks, 1, MPI_INT, &indegree, &sources, &room, 1, MPI_INT, comm, info));
        messages[sends] = since(before).messages;
        CHECK_EQ(indegree, sends * RANKS);
        CHECK_OK(MPI_Free_mem(sources));
        CHECK_OK(MPI_Free_mem(room));
    }
    return messages[1] - messages[0];
}

int main(void)
{
    const int messages[] = {DIRECT, TWO_STEP, THREE_STEP};
    CHECK_OK(MPI_Init(NULL, NULL));
    MPI_Comm graph = complete_graph(NULL);
    for (int mode = 0; mode < LENGTH(MODES); mode++) {
        MPI_Info info = hint(MODES[mode]);
        for (int values = SHORT; values <= LONG; values += LONG - SHORT) {
            struct traffic used = indexed(graph, info, values);
            CHECK_EQ(used.bytes, (mode == 0 ? DIRECT : TWO_STEP) * values * sizeof(double));
            CHECK(mode == 3 ? used.messages <= TWO_STEP : used.messages == messages[mode]);
        }
        CHECK_EQ(discovery(graph, info), messages[mode < 3 ? mode : 2]);
        CHECK_OK(MPI_Info_free(&info));
    }
    /* The job sets MUSTER_NODE_AWARE=2step, and a communicator's hint beats that. */
    CHECK_EQ(indexed(graph, MPI_INFO_NULL, SHORT).messages, TWO_STEP);
    CHECK_EQ(discovery(graph, MPI_INFO_NULL), TWO_STEP);
    set_mode(graph, "3step");
    CHECK_EQ(indexed(graph, MPI_INFO_NULL, SHORT).messages, THREE_STEP);
    CHECK_EQ(discovery(graph, MPI_INFO_NULL), THREE_STEP);

    /* Ranks that plan in different modes all fail, and may try again. */
    MPI_Count counts[RANKS] = {0};
    MPI_Aint displs[RANKS] = {0};
    MPI_Request request;
    MPI_Info info = hint(rank_in(graph) == 4 ? "off" : NULL);
    CHECK_OK(MPI_Comm_set_errhandler(graph, MPI_ERRORS_RETURN));
    REFUSED(MPIX_Neighbor_alltoallv_indexed_init(NULL, counts, displs, NULL, MPI_INT, NULL, counts, displs, NULL, MPI_INT, graph, info, &request), INFO_VALUE);
    CHECK_EQ(indexed(graph, MPI_INFO_NULL, SHORT).messages, THREE_STEP);
    CHECK_OK(MPI_Info_free(&info));
    CHECK_OK(MPI_Finalize());
}
