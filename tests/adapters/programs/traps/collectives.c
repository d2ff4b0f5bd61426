#include "check.h"

enum { MAX_RANKS = 16 };

/* Neither may be followed. */
#define GARBAGE_DATATYPE ((MPI_Datatype)(intptr_t)0x12340)
#define GARBAGE_ARRAY ((void *)0x40)

static void ignored_arguments(void)
{
    int all[MAX_RANKS], mine = rank;
    all[0] = 0;
    if (rank == 0)
        OK(MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 1, MPI_INT, 0, MPI_COMM_WORLD));
    else
        OK(MPI_Gather(&mine, 1, MPI_INT, NULL, 0, GARBAGE_DATATYPE, 0, MPI_COMM_WORLD));
    if (rank == 0)
        OK(MPI_Scatter(all, 1, MPI_INT, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD));
    else
        OK(MPI_Scatter(NULL, 0, GARBAGE_DATATYPE, (mine = -1, &mine), 1, MPI_INT, 0, MPI_COMM_WORLD));
    EQUAL(mine, rank);
    OK(MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD));
    EQUAL(mine, size - 1);
}

static void overwrite_the_stack(void)
{
    volatile char junk[8192];
    for (size_t i = 0; i < sizeof junk; i++)
        junk[i] = 0x55;
}

static void arrays_of_datatypes(void)
{
    int out[MAX_RANKS], in[MAX_RANKS], ones[MAX_RANKS], places[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS], own;
    MPI_Request request;
    OK(MPI_Type_contiguous(1, MPI_INT, &own));
    OK(MPI_Type_commit(&own));
    for (int i = 0; i < size; i++)
        out[i] = 100 * rank + i, ones[i] = 1, places[i] = i * sizeof(int), types[i] = own;
    for (int round = 0; round < 3; round++) {
        OK(MPI_Ialltoallw(out, ones, places, types, in, ones, places, types, MPI_COMM_WORLD, &request));
        overwrite_the_stack();
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        EQUAL(in[next], 100 * next + rank);
    }
    OK(MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, in, ones, places, types, MPI_COMM_WORLD));
    EQUAL(in[next], out[next]);
    OK(MPI_Type_free(&own));
}

/* Rank 0 sends to every other and hears from none, so the two arrays differ in length. */
static void neighbours(void)
{
    int others[MAX_RANKS], ones[MAX_RANKS], zero = 0, out = 42, in = 0, sources, targets, weighted;
    MPI_Aint places[MAX_RANKS] = {0};
    MPI_Datatype types[MAX_RANKS];
    MPI_Comm star;
    for (int i = 0; i < size; i++)
        others[i] = i + 1, ones[i] = 1, types[i] = MPI_INT;
    OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank != 0, &zero, MPI_UNWEIGHTED,
                                      rank ? 0 : size - 1, others, MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                      &star));
    OK(MPI_Dist_graph_neighbors_count(star, &sources, &targets, &weighted));
    CHECK(sources == (rank != 0) && !weighted);
    OK(MPI_Neighbor_alltoallw(&out, ones, places, types, &in, ones, places, types, star));
    EQUAL(in, rank ? 42 : 0);
    OK(MPI_Comm_free(&star));
}

static void between_groups(void)
{
    MPI_Comm half, inter;
    int value = rank == 0 ? 7 : 0;
    OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half));
    OK(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 5, &inter));
    OK(MPI_Bcast(&value, 1, MPI_INT, rank % 2 ? 0 : rank ? MPI_PROC_NULL : MPI_ROOT, inter));
    EQUAL(value, rank % 2 || !rank ? 7 : 0);
    OK(MPI_Comm_free(&inter));
    OK(MPI_Comm_free(&half));
}

#if MPI_VERSION >= 4
static void add_large(void *in, void *inout, MPI_Count *count, MPI_Datatype *datatype)
{
    CHECK(*count == 1 && *datatype == MPI_INT);
    *(int *)inout += *(int *)in;
}

/* No int holds it, so a target without large counts must not be given it. */
#define GARBAGE_COUNT (((MPI_Count)1 << 40) + 1)

static void ignored_counts(void)
{
    MPI_Count at_root = rank ? GARBAGE_COUNT : 1, elsewhere = rank ? 1 : GARBAGE_COUNT;
    MPI_Request request;
    MPI_Win window;
    int all[MAX_RANKS] = {0}, mine = rank, *shared;
    void *own = rank ? &mine : MPI_IN_PLACE;
    OK(MPI_Gather_c(own, elsewhere, MPI_INT, all, at_root, MPI_INT, 0, MPI_COMM_WORLD));
    CHECK(rank || all[1] == 1);
    all[1] = 7;
    OK(MPI_Iscatter_c(all, at_root, MPI_INT, own, elsewhere, MPI_INT, 0, MPI_COMM_WORLD, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(rank != 1 || mine == 7);
    all[rank] = 10 + rank;
    OK(MPI_Allgather_c(MPI_IN_PLACE, GARBAGE_COUNT, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD));
    EQUAL(all[next], 10 + next);
    OK(MPI_Alltoall_c(MPI_IN_PLACE, GARBAGE_COUNT, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD));
    EQUAL(all[next], 10 + rank);

    OK(MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &shared, &window));
    *shared = 20 + rank;
    OK(MPI_Win_fence(0, window));
    OK(MPI_Get_accumulate_c(NULL, GARBAGE_COUNT, MPI_INT, &mine, 1, MPI_INT, next, 0, 1, MPI_INT,
                            MPI_NO_OP, window));
    OK(MPI_Win_fence(0, window));
    EQUAL(mine, 20 + next);
    OK(MPI_Win_free(&window));
}

/* Rank 0 is the root, and the odd ranks are the other group. */
static void ignored_counts_between_groups(void)
{
    MPI_Comm half, inter;
    MPI_Count at_root = rank ? GARBAGE_COUNT : 1, at_leaves = rank % 2 ? 1 : GARBAGE_COUNT;
    int all[MAX_RANKS] = {0}, mine = rank, root = rank % 2 ? 0 : rank ? MPI_PROC_NULL : MPI_ROOT;
    OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half));
    OK(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 5, &inter));
    OK(MPI_Gather_c(&mine, at_leaves, MPI_INT, all, at_root, MPI_INT, root, inter));
    CHECK(rank || all[0] == 1);
    all[0] = 7;
    OK(MPI_Scatter_c(all, at_root, MPI_INT, &mine, at_leaves, MPI_INT, root, inter));
    CHECK(rank != 1 || mine == 7);
    OK(MPI_Bcast_c(&mine, root == MPI_PROC_NULL ? GARBAGE_COUNT : 1, MPI_INT, root, inter));
    CHECK(rank != 1 || mine == 0);
    OK(MPI_Comm_free(&inter));
    OK(MPI_Comm_free(&half));
}

/* These work even where the target has only the plain forms. */
static void large_forms(void)
{
    MPI_Count ones[MAX_RANKS], bytes;
    MPI_Aint places[MAX_RANKS];
    MPI_Request request;
    MPI_Op op;
    int all[MAX_RANKS], total;
    for (int i = 0; i < size; i++)
        ones[i] = 1, places[i] = i;
    OK(MPI_Igatherv_c(&rank, 1, MPI_INT, all, rank ? GARBAGE_ARRAY : ones,
                      rank ? GARBAGE_ARRAY : places, MPI_INT, 0, MPI_COMM_WORLD, &request));
    overwrite_the_stack();
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(rank || all[1] == 1);
    OK(MPI_Op_create_c(add_large, 1, &op));
    OK(MPI_Allreduce_c(&rank, &total, 1, MPI_INT, op, MPI_COMM_WORLD));
    EQUAL(total, size * (size - 1) / 2);
    OK(MPI_Op_free(&op));
    bytes = -1;
    OK(MPI_Pack_size_c(3, MPI_INT, MPI_COMM_WORLD, &bytes));
    CHECK(bytes >= 12 && bytes < 100);

    /* It is either done or refused, and never cut to 32 bits. */
    MPI_Datatype huge;
    int code = MPI_Type_contiguous_c((1LL << 32) + 1, MPI_BYTE, &huge);
    if (code == MPI_SUCCESS) {
        OK(MPI_Type_size_c(huge, &bytes));
        EQUAL(bytes, (1LL << 32) + 1);
        OK(MPI_Type_free(&huge));
    } else {
        FAILS(code, MPI_ERR_VALUE_TOO_LARGE);
    }
}
#endif

void collectives(void)
{
    CHECK(size <= MAX_RANKS);
    ignored_arguments();
    arrays_of_datatypes();
    neighbours();
    between_groups();
#if MPI_VERSION >= 4
    large_forms();
    ignored_counts();
    ignored_counts_between_groups();
#endif
}
