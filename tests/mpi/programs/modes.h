/* What the tests of node-aware exchanges share. */
#ifndef MODES_H
#define MODES_H

#include "check.h"

#define KEY "muster_node_aware"
#define MOST_RANKS 64

static inline MPI_Info hint(const char *mode)
{
    MPI_Info info;
    CHECK_OK(MPI_Info_create(&info));
    if (mode)
        CHECK_OK(MPI_Info_set(info, KEY, mode));
    return info;
}

static inline void set_mode(MPI_Comm comm, const char *mode)
{
    MPI_Info info = hint(mode);
    CHECK_OK(MPI_Comm_set_info(comm, info));
    CHECK_OK(MPI_Info_free(&info));
}

/* Every rank is a neighbour of every rank, so buffers are laid out as for MPI_Alltoall. */
static inline MPI_Comm complete_graph(const char *mode)
{
    int size = size_of(MPI_COMM_WORLD), ranks[MOST_RANKS];
    MPI_Info info = hint(mode);
    MPI_Comm comm;
    for (int rank = 0; rank < size; rank++)
        ranks[rank] = rank;
    CHECK_OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, size, ranks, MPI_UNWEIGHTED, size, ranks,
                                            MPI_UNWEIGHTED, info, 0, &comm));
    CHECK_OK(MPI_Info_free(&info));
    return comm;
}

static inline void fill(int *sent, int round)
{
    for (int to = 0; to < size_of(MPI_COMM_WORLD); to++)
        sent[to] = (round * MOST_RANKS + rank_in(MPI_COMM_WORLD)) * MOST_RANKS + to;
}

static inline void check_parts(const int *got, int round)
{
    for (int from = 0; from < size_of(MPI_COMM_WORLD); from++)
        CHECK_EQ(got[from], (round * MOST_RANKS + from) * MOST_RANKS + rank_in(MPI_COMM_WORLD));
}

/* One int to each neighbour of a complete graph. */
static inline void exchange(MPI_Comm comm, int round)
{
    int sent[MOST_RANKS], got[MOST_RANKS];
    fill(sent, round);
    CHECK_OK(MPI_Neighbor_alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, comm));
    check_parts(got, round);
}

/* A counter of this process. Only differences mean something. */
static inline long long counter(const char *name)
{
    static struct { const char *name; MPI_T_pvar_handle handle; } known[4];
    static MPI_T_pvar_session session;
    int at = 0, index, count;
    unsigned long long value;
    if (!known[0].name) {
        CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &count));
        CHECK_OK(MPI_T_pvar_session_create(&session));
    }
    while (known[at].name && strcmp(known[at].name, name) != 0)
        at++;
    if (!known[at].name) {
        known[at].name = name;
        if (MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index) != MPI_SUCCESS)
            CHECK_OK(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_AGGREGATE, &index));
        CHECK_OK(MPI_T_pvar_handle_alloc(session, index, NULL, &known[at].handle, &count));
        CHECK_OK(MPI_T_pvar_start(session, known[at].handle));
    }
    CHECK_OK(MPI_T_pvar_read(session, known[at].handle, &value));
    return (long long)value;
}

#endif
