/* Every compressed collective against its bound. The forms, types, roots and data take turns, so
 * that each codec meets another mix of them. */
#include "fields.h"

#define MOST_RANKS 8

static MPI_Comm comm;
static MPI_Datatype type;
static Field *field;
static char *out, *in, *copy;
static int rank, ranks, size, root, turn, calls;
static int counts[MOST_RANKS], places[MOST_RANKS];
static double bound;

/* Makes the call in the next of its three forms, and checks that some rank compressed something. */
#define RUN(blocking, nonblocking, ...)                                                        \
    do {                                                                                       \
        MPI_Request request_;                                                                  \
        int form_ = (turn + calls++) % 3;                                                      \
        if (form_ == 0) {                                                                      \
            CHECK_OK(blocking(__VA_ARGS__, comm));                                             \
        } else if (form_ == 1) {                                                               \
            CHECK_OK(nonblocking(__VA_ARGS__, comm, &request_));                               \
            CHECK_OK(MPI_Wait(&request_, MPI_STATUS_IGNORE));                                  \
        } else {                                                                               \
            CHECK_OK(blocking##_init(__VA_ARGS__, comm, MPI_INFO_NULL, &request_));            \
            CHECK_OK(MPI_Start(&request_));                                                    \
            CHECK_OK(MPI_Wait(&request_, MPI_STATUS_IGNORE));                                  \
            CHECK_OK(MPI_Request_free(&request_));                                             \
        }                                                                                      \
        CHECK(compressed_by_all() > 0);                                                        \
    } while (0)

static long long compressed_by_all(void)
{
    long long bytes = newly_compressed();
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD));
    return bytes;
}

static void check_same_as(int other, const void *values, int bytes)
{
    memcpy(copy, values, bytes);
    CHECK_OK(MPI_Bcast(copy, bytes, MPI_BYTE, other, MPI_COMM_WORLD));
    CHECK(memcmp(copy, values, bytes) == 0);
}

/* Varied parts are long, short or empty, and lie in reverse. Those of two ranks for each other are
 * as long. */
static void lay_out(int is_varied, int shift)
{
    for (int peer = 0; peer < ranks; peer++) {
        int lengths[] = {LONG + 9, LONG, 100, LONG + 1, 0};
        counts[peer] = is_varied ? lengths[(peer + shift) % LENGTH(lengths)] : LONG;
        places[peer] = is_varied ? (ranks - 1 - peer) * (LONG + 10) : peer * LONG;
    }
    memset(in, 0, (size_t)ranks * (LONG + 10) * size);
}

static char *part(char *all, int peer)
{
    return all + (size_t)places[peer] * size;
}

static void alltoall(int is_varied, int in_place)
{
    lay_out(is_varied, rank);
    for (int peer = 0; peer < ranks; peer++)
        fill(part(in_place ? in : out, peer), size, counts[peer], field, rank * ranks + peer);
    void *from = in_place ? MPI_IN_PLACE : out;
    if (is_varied)
        RUN(MPI_Alltoallv, MPI_Ialltoallv, from, counts, places, type, in, counts, places, type);
    else
        RUN(MPI_Alltoall, MPI_Ialltoall, from, LONG, type, in, LONG, type);
    for (int peer = 0; peer < ranks; peer++)
        CHECK_FIELD(part(in, peer), size, counts[peer], field, peer * ranks + rank, peer == rank ? 0 : bound);
}

static void allgather(int is_varied, int in_place)
{
    lay_out(is_varied, 0);
    fill(in_place ? part(in, rank) : out, size, counts[rank], field, rank);
    void *from = in_place ? MPI_IN_PLACE : out;
    if (is_varied)
        RUN(MPI_Allgatherv, MPI_Iallgatherv, from, counts[rank], type, in, counts, places, type);
    else
        RUN(MPI_Allgather, MPI_Iallgather, from, LONG, type, in, LONG, type);
    for (int peer = 0; peer < ranks; peer++)
        CHECK_FIELD(part(in, peer), size, counts[peer], field, peer, bound);
    check_same_as(0, in, ranks * (LONG + 10) * size);
}

static void gather_and_scatter(int is_varied, int in_place)
{
    in_place &= rank == root;
    lay_out(is_varied, 0);
    fill(in_place ? part(in, rank) : out, size, counts[rank], field, rank);
    void *own = in_place ? MPI_IN_PLACE : out;
    if (is_varied)
        RUN(MPI_Gatherv, MPI_Igatherv, own, counts[rank], type, in, counts, places, type, root);
    else
        RUN(MPI_Gather, MPI_Igather, own, LONG, type, in, LONG, type, root);
    for (int peer = 0; peer < ranks && rank == root; peer++) {
        CHECK_FIELD(part(in, peer), size, counts[peer], field, peer, bound);
        fill(part(in, peer), size, counts[peer], field, peer + 1);
    }
    if (is_varied)
        RUN(MPI_Scatterv, MPI_Iscatterv, in, counts, places, type, own, counts[rank], type, root);
    else
        RUN(MPI_Scatter, MPI_Iscatter, in, LONG, type, own, LONG, type, root);
    CHECK_FIELD(in_place ? part(in, rank) : out, size, counts[rank], field, rank + 1, bound);
}

static void bcast(int count)
{
    memset(in, 0, (size_t)count * size);
    if (rank == root)
        fill(in, size, count, field, 9);
    RUN(MPI_Bcast, MPI_Ibcast, in, count, type, root);
    CHECK_FIELD(in, size, count, field, 9, rank == root ? 0 : bound);
}

static void reductions(MPI_Op op, int count, int in_place)
{
    /* Equal operands have equal errors, which add up in the worst way. */
    fill(out, size, count, field, op == MPI_SUM ? 0 : rank);
    char *exact = malloc((size_t)count * size);
    CHECK_OK(MPI_Allreduce(out, exact, count, type, op, MPI_COMM_WORLD));
    for (int to_all = 0; to_all < 2; to_all++) {
        memcpy(in, out, (size_t)count * size);
        void *from = in_place && (to_all || rank == root) ? MPI_IN_PLACE : out;
        if (to_all) {
            RUN(MPI_Allreduce, MPI_Iallreduce, from, in, count, type, op);
            check_same_as(0, in, count * size);
        } else {
            RUN(MPI_Reduce, MPI_Ireduce, from, in, count, type, op, root);
        }
        for (int index = 0; index < count && (to_all || rank == root); index++) {
            double got = get(in, size, index), expected = get(exact, size, index);
            /* A sum of large numbers may round the other way. */
            double rounding = op == MPI_SUM && fabs(expected) > 100 ? fabs(expected) * (size == 4 ? 3e-7 : 5e-16) : 0;
            if (!is_near(got, expected, bound + (bound > 0 && isfinite(rounding) ? rounding : 0)))
                FAIL("value %d is %.17g, not %.17g", index, got, expected);
        }
    }
    free(exact);
}

static void exact_collectives(void)
{
    int count = 4 * LONG;
    fill(out, 8, count, smooth, rank);
    struct { MPI_Op op; MPI_Datatype type; int count; } cases[] = {
        {MPI_PROD, MPI_DOUBLE, count},
        {MPI_MINLOC, MPI_2DOUBLE_PRECISION, count / 2},
        {MPI_MAX, MPI_INT64_T, count},
        {MPI_SUM, MPI_C_DOUBLE_COMPLEX, count / 2},
    };
    for (int index = 0; index < LENGTH(cases); index++) {
        CHECK_OK(MPI_Allreduce(out, in, cases[index].count, cases[index].type, cases[index].op, comm));
        CHECK_OK(MPI_Allreduce(out, copy, cases[index].count, cases[index].type, cases[index].op, MPI_COMM_WORLD));
        CHECK(memcmp(in, copy, 8 * count) == 0);
    }
    CHECK_OK(MPI_Scan(out, in, count, MPI_DOUBLE, MPI_SUM, comm));
    CHECK_OK(MPI_Reduce_scatter_block(out, in, count / ranks, MPI_DOUBLE, MPI_SUM, comm));
    CHECK_OK(MPI_Allgather(out, LONG, MPI_INT64_T, in, LONG, MPI_INT64_T, comm));
    CHECK_FIELD(in, 8, LONG, smooth, 0, 0);
    CHECK_OK(MPI_Bcast(out, count, MPI_INT64_T, root, comm));
    CHECK_FIELD(out, 8, count, smooth, root, 0);
    CHECK_EQ(compressed_by_all() > 0, bound == 0);
}

/* The first rank against all others. */
static void between_groups(const char *codec)
{
    MPI_Comm side, both;
    CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &side));
    CHECK_OK(MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0, 0, &both));
    CHECK_OK(set_codec(both, codec));
    fill(out, 8, LONG, smooth, 1);
    CHECK_OK(MPI_Allreduce(out, in, LONG, MPI_DOUBLE, MPI_MAX, both));
    CHECK_FIELD(in, 8, LONG, smooth, 1, bound);
    CHECK_OK(MPI_Bcast(rank ? in : out, LONG, MPI_DOUBLE, rank ? 0 : MPI_ROOT, both));
    CHECK_FIELD(in, 8, LONG, smooth, 1, bound);
    CHECK_OK(MPI_Allgather(out, LONG, MPI_DOUBLE, in, LONG, MPI_DOUBLE, both));
    CHECK_FIELD(in, 8, LONG, smooth, 1, bound);
    CHECK(compressed_by_all() > 0);
    CHECK_OK(MPI_Comm_free(&both));
    CHECK_OK(MPI_Comm_free(&side));
}

int main(int argc, char **argv)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    rank = rank_in(MPI_COMM_WORLD), ranks = size_of(MPI_COMM_WORLD);
    CHECK(argc == 2 && ranks <= MOST_RANKS);
    size_t bytes = 8 * MOST_RANKS * (LONG + 10);
    out = malloc(bytes), in = malloc(bytes), copy = malloc(bytes);
    newly_compressed();
    for (int index = 0; index < LENGTH(CODECS); index++) {
        turn = index + atoi(argv[1]), calls = 0;
        comm = world_with(CODECS[index].name), bound = CODECS[index].bound;
        type = turn % 2 ? MPI_FLOAT : MPI_DOUBLE, size = turn % 2 ? 4 : 8;
        field = CODECS[index].promises && atoi(argv[1]) / 2 % 2 ? awkward : smooth;
        root = turn % ranks;
        for (int is_varied = 0; is_varied < 2; is_varied++) {
            int in_place = (is_varied + turn) % 2;
            alltoall(is_varied, in_place);
            allgather(is_varied, in_place);
            gather_and_scatter(is_varied, in_place);
        }
        bcast(LONG);
        bcast(ranks * LONG);
        reductions(MPI_SUM, 5 * LONG, turn % 2);
        reductions(turn % 2 ? MPI_MIN : MPI_MAX, LONG, turn / 2 % 2);
        exact_collectives();
        between_groups(CODECS[index].name);
        CHECK_OK(MPI_Comm_free(&comm));
    }
    CHECK_OK(MPI_Finalize());
}
