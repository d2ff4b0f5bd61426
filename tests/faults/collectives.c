/* A round of one collective, blocking or not. */
#include "traffic.h"

enum { BCAST, REDUCE, ALLREDUCE, SCAN, REDUCE_SCATTER, GATHER, SCATTER, ALLGATHER, ALLTOALL,
       ALLTOALLV, KINDS };

#define CALL(blocking, nonblocking, ...)                                                       \
    do {                                                                                       \
        MPI_Request request;                                                                   \
        if (is_blocking) {                                                                     \
            blocking(__VA_ARGS__, round->comm);                                                \
        } else {                                                                               \
            nonblocking(__VA_ARGS__, round->comm, &request);                                   \
            MPI_Wait(&request, MPI_STATUS_IGNORE);                                             \
        }                                                                                      \
    } while (0)

/* How many of its `count` words for `to` rank `from` sends. */
static int share(uint64_t key, int from, int to, int count)
{
    return word(~key, from, to) % (count + 1);
}

static void exchange_shares(Round *round, int is_blocking, uint64_t key, const unsigned *own,
                            unsigned *got, int count)
{
    int sent[MOST_RANKS], received[MOST_RANKS], starts[MOST_RANKS], me = round->rank;
    for (int peer = 0; peer < round->size; peer++) {
        sent[peer] = share(key, me, peer, count);
        received[peer] = share(key, peer, me, count);
        starts[peer] = peer * count;
    }
    CALL(MPI_Alltoallv, MPI_Ialltoallv, own, sent, starts, MPI_UNSIGNED, got, received, starts,
         MPI_UNSIGNED);
    for (int peer = 0; peer < round->size; peer++)
        EXPECT_WORDS("alltoallv", got + starts[peer], count,
                     (int)at < received[peer] ? word(key, peer, starts[me] + at) : 0);
}

void call_collective(Round *round)
{
    const MPI_Datatype type = MPI_UNSIGNED;
    int me = round->rank, size = round->size, root = below(round, size);
    int count = draw_size(round, below(round, 16) ? 13 : 17), is_blocking = below(round, 2);
    size_t all = (size_t)count * size, start = (size_t)count * me;
    uint64_t key = draw(round);
    unsigned *own = words_of(key, me, all), *got = allocate(all, sizeof *got);
    switch (below(round, KINDS)) {
    case BCAST:
        CALL(MPI_Bcast, MPI_Ibcast, own, count, type, root);
        EXPECT_WORDS("bcast", own, count, word(key, root, at));
        break;
    case REDUCE:
        CALL(MPI_Reduce, MPI_Ireduce, own, got, count, type, MPI_SUM, root);
        EXPECT_WORDS("reduce", got, count, me == root ? sum_of_words(key, size, at) : 0);
        break;
    case ALLREDUCE:
        CALL(MPI_Allreduce, MPI_Iallreduce, MPI_IN_PLACE, own, count, type, MPI_SUM);
        EXPECT_WORDS("allreduce", own, count, sum_of_words(key, size, at));
        break;
    case SCAN:
        CALL(MPI_Scan, MPI_Iscan, own, got, count, type, MPI_SUM);
        EXPECT_WORDS("scan", got, count, sum_of_words(key, me + 1, at));
        break;
    case REDUCE_SCATTER:
        CALL(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, own, got, count, type, MPI_SUM);
        EXPECT_WORDS("reduce_scatter", got, count, sum_of_words(key, size, start + at));
        break;
    case GATHER:
        CALL(MPI_Gather, MPI_Igather, own, count, type, got, count, type, root);
        EXPECT_WORDS("gather", got, all, me == root ? word(key, at / count, at % count) : 0);
        break;
    case SCATTER:
        CALL(MPI_Scatter, MPI_Iscatter, own, count, type, got, count, type, root);
        EXPECT_WORDS("scatter", got, count, word(key, root, start + at));
        break;
    case ALLGATHER:
        CALL(MPI_Allgather, MPI_Iallgather, own, count, type, got, count, type);
        EXPECT_WORDS("allgather", got, all, word(key, at / count, at % count));
        break;
    case ALLTOALL:
        CALL(MPI_Alltoall, MPI_Ialltoall, own, count, type, got, count, type);
        EXPECT_WORDS("alltoall", got, all, word(key, at / count, start + at % count));
        break;
    default:
        exchange_shares(round, is_blocking, key, own, got, count);
    }
    free(own);
    free(got);
}
