/* Every one of 4 ranks gets the class and the text of each mismatch, and can go on afterwards. */
#include "check.h"

#define WORLD MPI_COMM_WORLD
enum { LONG = 100000 };

static int rank, last, in[4 * LONG], out[4 * LONG];
static const int ones[] = {1, 1, 1, 1}, starts[] = {0, 2, 4, 6};
static MPI_Request request;

#define NAMES(call, class, text)                                                               \
    do {                                                                                       \
        char message_[MPI_MAX_ERROR_STRING];                                                   \
        int length_;                                                                           \
        CHECK_CLASS(call, class);                                                              \
        MPI_Error_string(class, message_, &length_);                                           \
        if (!strstr(message_, text))                                                           \
            FAIL("\"%s\" lacks \"%s\"", message_, text);                                       \
    } while (0)

static int waited(int code)
{
    CHECK_OK(code);
    return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The same mistake in the blocking, nonblocking and persistent form. */
#define ALL_FORMS(class, text, Name, Iname, ...)                                               \
    do {                                                                                       \
        NAMES(MPI_##Name(__VA_ARGS__), class, text);                                           \
        NAMES(waited(MPI_##Iname(__VA_ARGS__, &request)), class, text);                        \
        NAMES(MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, &request), class, text);           \
    } while (0)

static void calls(void)
{
    NAMES(last ? MPI_Barrier(WORLD) : MPI_Bcast(in, 1, MPI_INT, 0, WORLD), MPI_ERR_NOT_SAME,
          "mismatch in collective 1 on MPI_COMM_WORLD: MPI_Bcast on ranks 0-2, "
          "MPI_Barrier on rank 3; all ranks must make the same collective calls");
    NAMES(waited(rank % 2 ? MPI_Ibarrier(WORLD, &request)
                          : MPI_Ialltoall(in, 1, MPI_INT, out, 1, MPI_INT, WORLD, &request)),
          MPI_ERR_NOT_SAME, "MPI_Ialltoall on ranks 0,2, MPI_Ibarrier on ranks 1,3");

    MPI_Comm comm;
    MPI_Win window;
    NAMES(rank == 0   ? MPI_Comm_dup(WORLD, &comm)
          : rank == 1 ? MPI_Comm_split(WORLD, 0, 0, &comm)
          : rank == 2 ? MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window)
                      : MPI_Barrier_init(WORLD, MPI_INFO_NULL, &request),
          MPI_ERR_NOT_SAME,
          "MPI_Comm_dup on rank 0, MPI_Comm_split on rank 1, MPI_Win_create_dynamic on rank 2, "
          "MPI_Barrier_init on rank 3");
    NAMES(MPI_Intercomm_create(WORLD, last, WORLD, 0, 0, &comm), MPI_ERR_ROOT,
          "root 0 on ranks 0-2, root 1 on rank 3");
    CHECK(comm == MPI_COMM_NULL);

    CHECK_OK(MPI_Comm_dup(WORLD, &comm));
    NAMES(last ? waited(MPI_Ibarrier(comm, &request)) : MPI_Barrier(comm), MPI_ERR_NOT_SAME,
          "on a communicator of world ranks 0-3: MPI_Barrier on ranks 0-2, MPI_Ibarrier on rank 3");
    MPI_Comm_set_name(comm, "solver");
    NAMES(waited(MPI_Ibarrier(comm, &request)), MPI_ERR_NOT_SAME, "out of step");
    NAMES(MPI_Bcast(in, 0, MPI_INT, rank, comm), MPI_ERR_ROOT, "3 (MPI_Bcast) on solver: root 0 on");
    MPI_Comm_free(&comm);
}

static void keep(void *input, void *inout, int *count, MPI_Datatype *type) {}

static void roots_and_operations(void)
{
    const char *roots = "root 0 on ranks 0-2, root 3 on rank 3";
    ALL_FORMS(MPI_ERR_ROOT, roots, Bcast, Ibcast, in, 1, MPI_INT, 3 * last, WORLD);
    ALL_FORMS(MPI_ERR_ROOT, roots, Reduce, Ireduce, in, out, 1, MPI_INT, MPI_SUM, 3 * last, WORLD);
    ALL_FORMS(MPI_ERR_ROOT, roots, Scatterv, Iscatterv, in, ones, starts, MPI_INT, out, 1, MPI_INT,
              3 * last, WORLD);
    ALL_FORMS(MPI_ERR_OP, "MPI_SUM on ranks 0-2, MPI_MAX on rank 3", Allreduce, Iallreduce, in, out,
              1, MPI_INT, last ? MPI_MAX : MPI_SUM, WORLD);

    MPI_Op op;
    MPI_Datatype two;
    MPI_Op_create(keep, last, &op);
    NAMES(MPI_Scan(in, out, 1, MPI_INT, op, WORLD), MPI_ERR_OP,
          "a user's noncommutative operation on ranks 0-2, a user's commutative operation on rank 3");
    MPI_Op_free(&op);
    MPI_Op_create(keep, 1, &op);
    MPI_Type_contiguous(2, MPI_INT, &two);
    MPI_Type_commit(&two);
    NAMES(MPI_Allreduce(in, out, last ? 1 : 2, last ? two : MPI_INT, op, WORLD), MPI_ERR_COUNT,
          "count 2 on ranks 0-2, count 1 on rank 3");
    MPI_Type_free(&two);
    MPI_Op_free(&op);
}

static void sizes(void)
{
    int class = MPI_ERR_TRUNCATE, count = 1 + last;
    ALL_FORMS(class,
              "4 bytes (1 MPI_INT) sent by rank 0, 4 bytes (1 MPI_INT) expected by ranks 1-2, "
              "8 bytes (2 MPI_INT) expected by rank 3",
              Bcast, Ibcast, in, count, MPI_INT, 0, WORLD);
    ALL_FORMS(class, "0 bytes sent by rank 3", Exscan, Iexscan, in, out, !last, MPI_INT, MPI_SUM, WORLD);
    ALL_FORMS(class, "8 bytes (2 MPI_INT) sent by rank 3", Gather, Igather, in, count, MPI_INT, out, 1,
              MPI_INT, 1, WORLD);
    ALL_FORMS(class, "8 bytes (2 MPI_INT) expected by rank 3", Scatter, Iscatter, in, 1, MPI_INT, out,
              count, MPI_INT, 1, WORLD);
    ALL_FORMS(class, "8 bytes (2 MPI_INT) expected by rank 3", Allgather, Iallgather, MPI_IN_PLACE, 0,
              MPI_DATATYPE_NULL, out, count, MPI_INT, WORLD);
    /* Across nodes, these lengths would take different ways. */
    count = last ? LONG : 1;
    ALL_FORMS(class, "400000 bytes (100000 MPI_INT) sent by rank 3", Alltoall, Ialltoall, in, count,
              MPI_INT, out, count, MPI_INT, WORLD);
    NAMES(MPI_Allgather(in, rank, MPI_INT, out, rank, MPI_INT, WORLD), class,
          "and 4 more on other ranks");

    int counts[] = {1, 1 + last, 1, 1};
    ALL_FORMS(class, "from rank 3 to rank 0, 4 bytes (1 MPI_INT) expected by rank 0, nothing sent by rank 3",
              Gatherv, Igatherv, in, !last, MPI_INT, out, ones, starts, MPI_INT, 0, WORLD);
    ALL_FORMS(class, "from rank 3 to rank 1, 4 bytes (1 MPI_INT) expected by rank 1, 8 bytes",
              Alltoallv, Ialltoallv, in, counts, starts, MPI_INT, out, ones, starts, MPI_INT, WORLD);
    ALL_FORMS(class, "from rank 1, 4 bytes (1 MPI_INT) expected by ranks 0-2,", Allgatherv, Iallgatherv,
              in, 1, MPI_INT, out, counts, starts, MPI_INT, WORLD);
    counts[2] -= last;
    ALL_FORMS(class, "for rank 1, 4 bytes (1 MPI_INT) sent by ranks 0,2,", Reduce_scatter,
              Ireduce_scatter, in, out, counts, MPI_INT, MPI_SUM, WORLD);
}

static void types(void)
{
    MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT}, sent[4], mixed;
    memcpy(sent, ints, sizeof sent);
    sent[2] = last ? MPI_FLOAT : MPI_INT;
    int bytes[] = {0, 4, 8, 12};
    ALL_FORMS(MPI_ERR_TYPE,
              "from rank 3 to rank 2, 4 bytes (1 MPI_INT) expected by rank 2, "
              "4 bytes (1 MPI_FLOAT) sent by rank 3",
              Alltoallw, Ialltoallw, in, ones, bytes, sent, out, ones, bytes, ints, WORLD);

    /* Only the order of the members differs. */
    MPI_Datatype members[] = {MPI_INT, MPI_FLOAT, MPI_INT};
    MPI_Type_create_struct(2, ones, (MPI_Aint[]){0, 4}, members + last, &mixed);
    MPI_Type_commit(&mixed);
    NAMES(MPI_Bcast(in, 5, mixed, 0, WORLD), MPI_ERR_TYPE, "40 bytes (mixed types, signature ");
    MPI_Type_free(&mixed);
}

static void neighbours(void)
{
    MPI_Comm comm;
    CHECK_OK(MPI_Cart_create(WORLD, 1, (int[]){4}, (int[]){0}, 0, &comm));
    ALL_FORMS(MPI_ERR_TRUNCATE, "from rank 3 to rank 2, 4 bytes (1 MPI_INT) expected by rank 2, 8 bytes",
              Neighbor_alltoall, Ineighbor_alltoall, in, 1 + last, MPI_INT, out, 1, MPI_INT, comm);
    MPI_Comm_free(&comm);

    /* Rank 3 knows of an edge from rank 0, and rank 0 does not. */
    CHECK_OK(MPI_Dist_graph_create_adjacent(WORLD, last, (int[]){0}, ones, 0, ones, ones,
                                            MPI_INFO_NULL, 0, &comm));
    NAMES(MPI_Neighbor_allgather(in, 1, MPI_INT, out, 1, MPI_INT, comm), MPI_ERR_TRUNCATE,
          "expected by rank 3, nothing sent by rank 0");
    MPI_Comm_free(&comm);
}

static void two_groups(void)
{
    MPI_Comm half, both;
    int is_b = rank % 2;
    CHECK_OK(MPI_Comm_split(WORLD, is_b, 0, &half));
    CHECK_OK(MPI_Intercomm_create(half, 0, WORLD, !is_b, 0, &both));
    ALL_FORMS(MPI_ERR_ROOT,
              "on an intercommunicator (group A is world ranks 0,2, group B is world ranks 1,3): "
              "MPI_PROC_NULL on ranks 0-1 of group A, root rank 0 of group A on ranks 0-1 of group B",
              Bcast, Ibcast, in, 1, MPI_INT, is_b ? 0 : MPI_PROC_NULL, both);
    NAMES(MPI_Bcast(in, 1, MPI_INT, MPI_PROC_NULL, both), MPI_ERR_ROOT,
          "MPI_PROC_NULL on ranks 0-1 of group A and ranks 0-1 of group B");
    NAMES(MPI_Bcast(in, 1, MPI_INT, (int[]){MPI_ROOT, 0, MPI_PROC_NULL, MPI_PROC_NULL}[rank], both),
          MPI_ERR_ROOT, "MPI_PROC_NULL on rank 1 of group A and rank 1 of group B");
    ALL_FORMS(MPI_ERR_TRUNCATE,
              "4 bytes (1 MPI_INT) expected by ranks 0-1 of group A, "
              "8 bytes (2 MPI_INT) sent by ranks 0-1 of group B",
              Allgather, Iallgather, in, 1 + is_b, MPI_INT, out, 1, MPI_INT, both);
    CHECK_OK(waited(MPI_Ibarrier(both, &request)));
    MPI_Comm_free(&both), MPI_Comm_free(&half);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK_EQ(size_of(WORLD), 4);
    rank = rank_in(WORLD), last = rank == 3;
    for (int at = 0; at < 8; at++)
        in[at] = rank + 1;
    calls();
    roots_and_operations();
    sizes();
    types();
    neighbours();
    two_groups();

    /* No data has moved, and the communicator still works. */
    for (int at = 0; at < 8; at++)
        CHECK(in[at] == rank + 1 && out[at] == 0);
    CHECK_OK(waited(MPI_Ialltoall(in, 1, MPI_INT, out, 1, MPI_INT, WORLD, &request)));
    CHECK_OK(MPI_Alltoall(in, 1, MPI_INT, out + 4, 1, MPI_INT, WORLD));
    for (int at = 0; at < 8; at++)
        CHECK_EQ(out[at], at % 4 + 1);
    return MPI_Finalize();
}
