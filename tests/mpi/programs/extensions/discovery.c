/* Discovery on seeded patterns, placements and types. Calls follow each other with nothing between
 * them, and the ranks' modes differ in some. */
#include "sparse.h"

enum { SEEDS = 10, MOST_PARTS = 64, LONG_PART = 9000, WORDS = 2, FIXED = 3 };

static int parts_between(int seed, int from, int to)
{
    int parts = draw(4, seed, from, to, 0);
    /* Some ranks have nothing to send, and so run ahead. */
    return draw(4, seed, from, -3, 0) == 0 || parts == 3 ? 0 : parts;
}

static int count_of(int is_fixed, int seed, int from, int to, int part)
{
    int count = draw(8, seed, from, to, 1 + part);
    return is_fixed ? FIXED : count == 7 ? LONG_PART : count;
}

static int64_t word(int seed, int from, int to, int part, int i)
{
    return (((seed * 100LL + from) * 100 + to) * 10 + part) * 100000 + i;
}

static void discover(MPI_Comm comm, int seed, int is_fixed, MPI_Info info)
{
    static int64_t data[MOST_PARTS * LONG_PART * WORDS];
    int rank = rank_in(comm), size = size_of(comm), send_gaps = rank % 2, recv_gaps = rank / 2 % 2;
    MPI_Datatype sendtype = spaced(WORDS, send_gaps), recvtype = spaced(WORDS, recv_gaps);
    int outdegree = 1, indegree = -1, destinations[MOST_PARTS] = {MPI_PROC_NULL}, *sources;
    MPI_Count counts[MOST_PARTS] = {FIXED}, *recvcounts = NULL;
    MPI_Aint displs[MOST_PARTS] = {0}, end = FIXED;
    int64_t *room;
    for (int part = 0; part < 2; part++)
        for (int to = size - 1; to >= 0; to--) {
            int count = count_of(is_fixed, seed, rank, to, part);
            if (part >= parts_between(seed, rank, to))
                continue;
            destinations[outdegree] = to;
            counts[outdegree] = count;
            displs[outdegree++] = end;
            for (int i = 0; i < count * WORDS; i++)
                data[(end * WORDS + i) * (1 + send_gaps)] = word(seed, rank, to, part, i);
            end += count;
        }
    if (is_fixed)
        CHECK_OK(MPIX_Sparse_alltoall(outdegree, destinations, data, FIXED, sendtype, &indegree, &sources, &room, FIXED, recvtype, comm, info));
    else
        CHECK_OK(MPIX_Sparse_alltoallv(outdegree, destinations, data, counts, displs, sendtype, &indegree, &sources, &recvcounts, &room, recvtype, comm, info));

    int seen = 0;
    const int64_t *next = room;
    for (int from = 0; from < size; from++)
        for (int part = 0; part < parts_between(seed, from, rank); part++, seen++) {
            int count = count_of(is_fixed, seed, from, rank, part);
            CHECK(seen < indegree);
            CHECK_EQ(sources[seen], from);
            CHECK(is_fixed || recvcounts[seen] == count);
            for (int i = 0; i < count * WORDS; i++, next += 1 + recv_gaps)
                CHECK_EQ(*next, word(seed, from, rank, part, i));
        }
    CHECK_EQ(indegree, seen);
    CHECK_OK(MPI_Free_mem(sources));
    CHECK_OK(MPI_Free_mem(room));
    if (!is_fixed)
        CHECK_OK(MPI_Free_mem(recvcounts));
    CHECK_OK(MPI_Type_free(&sendtype));
    CHECK_OK(MPI_Type_free(&recvtype));
}

/* With no data, a rank still learns its sources. The program's own messages see nothing of it. */
static void only_ranks(void)
{
    int rank = rank_in(MPI_COMM_WORLD), root = 0, indegree, *sources, is_matched;
    void *nothing;
    MPI_Request wildcard;
    CHECK_OK(MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard));
    CHECK_OK(PMPIX_Sparse_alltoall(1, &root, NULL, 0, MPI_INT, &indegree, &sources, &nothing, 0, MPI_INT, MPI_COMM_WORLD, MPI_INFO_NULL));
    CHECK_EQ(indegree, rank == root ? size_of(MPI_COMM_WORLD) : 0);
    for (int i = 0; i < indegree; i++)
        CHECK_EQ(sources[i], i);
    CHECK_OK(MPI_Free_mem(sources));
    CHECK_OK(MPI_Free_mem(nothing));
    CHECK_OK(MPI_Test(&wildcard, &is_matched, MPI_STATUS_IGNORE));
    CHECK(!is_matched);
    CHECK_OK(MPI_Cancel(&wildcard));
    CHECK_OK(MPI_Wait(&wildcard, MPI_STATUS_IGNORE));
}

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    for (int seed = 0; seed < SEEDS; seed++) {
        MPI_Comm comm = shuffled(seed);
        for (int mode = 0; mode <= LENGTH(MODES); mode++) {
            MPI_Info info = hint(MODES[mode < LENGTH(MODES) ? mode : rank_in(comm) % LENGTH(MODES)]);
            discover(comm, seed * 10 + mode, (seed + mode) % 2, info);
            CHECK_OK(MPI_Info_free(&info));
        }
        CHECK_OK(MPI_Comm_free(&comm));
    }
    only_ranks();
    CHECK_OK(MPI_Finalize());
}
