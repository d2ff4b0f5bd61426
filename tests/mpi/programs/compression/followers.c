/* A rank for which another compresses has a setting of its own. It must get an error, and whoever
   gets none must get data within the bound. Ranks 1 and 2 are on the node of rank 0. */
#include "fields.h"

#define MOST_RANKS 6

static double out[LONG], in[MOST_RANKS * LONG];
static int rank, is_odd;

static void judge(int code, int has_result)
{
    int class;
    CHECK_OK(MPI_Error_class(code, &class));
    if (is_odd)
        CHECK_EQ(class, MPI_ERR_NOT_SAME);
    else if (class != MPI_SUCCESS)
        CHECK_EQ(class, MPI_ERR_TRUNCATE);
    else if (has_result)
        CHECK_FIELD(in, 8, LONG, smooth, 0, 1e-3);
    memset(in, 0, sizeof in);
}

static void within_one_group(const char *setting)
{
    MPI_Comm comm = world_with(setting);
    MPI_Request request;
    for (int root = 0; root < size_of(comm); root++) {
        judge(MPI_Bcast(rank == root ? out : in, LONG, MPI_DOUBLE, root, comm), rank != root);
        judge(MPI_Reduce(out, in, LONG, MPI_DOUBLE, MPI_MAX, root, comm), rank == root);
    }
    judge(MPI_Allreduce(out, in, LONG, MPI_DOUBLE, MPI_MAX, comm), 1);
    judge(MPI_Allgather(out, LONG, MPI_DOUBLE, in, LONG, MPI_DOUBLE, comm), 1);
    /* Only the parts of a node together are long. */
    judge(MPI_Allgather(out, LONG / 4, MPI_DOUBLE, in, LONG / 4, MPI_DOUBLE, comm), 0);
    /* Only the last node's part is long. */
    int counts[MOST_RANKS] = {0}, starts[MOST_RANKS] = {0};
    counts[size_of(comm) - 1] = LONG;
    judge(MPI_Allgatherv(out, counts[rank], MPI_DOUBLE, in, counts, starts, MPI_DOUBLE, comm), 1);
    CHECK_OK(MPI_Allreduce_init(out, in, LONG, MPI_DOUBLE, MPI_MAX, comm, MPI_INFO_NULL, &request));
    for (int run = 0; run < 2; run++) {
        CHECK_OK(MPI_Start(&request));
        judge(MPI_Wait(&request, MPI_STATUS_IGNORE), 1);
    }
    CHECK_OK(MPI_Request_free(&request));

    /* Short data shows no conflict. */
    CHECK_OK(MPI_Allreduce(out, in, 8192, MPI_DOUBLE, MPI_MAX, comm));
    CHECK_FIELD(in, 8, 8192, smooth, 0, 0);
    CHECK_OK(MPI_Comm_free(&comm));
}

/* The last rank against all others. */
static void between_groups(const char *setting)
{
    MPI_Comm side, both;
    int last = size_of(MPI_COMM_WORLD) - 1, is_last = rank == last, root = is_last ? MPI_ROOT : 0;
    CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, is_last, 0, &side));
    CHECK_OK(MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, is_last ? 0 : last, 0, &both));
    CHECK_OK(MPI_Comm_set_errhandler(both, MPI_ERRORS_RETURN));
    CHECK_OK(set_codec(both, setting));
    judge(MPI_Bcast(is_last ? out : in, LONG, MPI_DOUBLE, root, both), !is_last);
    judge(MPI_Reduce(out, in, LONG, MPI_DOUBLE, MPI_MAX, root, both), is_last);
    judge(MPI_Allreduce(out, in, LONG, MPI_DOUBLE, MPI_MAX, both), 1);

    /* Nothing is left over that could spoil later calls. */
    CHECK_OK(set_codec(both, "lz4"));
    CHECK_OK(MPI_Allreduce(out, in, LONG, MPI_DOUBLE, MPI_MAX, both));
    CHECK_FIELD(in, 8, LONG, smooth, 0, 0);
    CHECK_OK(MPI_Comm_free(&both));
    CHECK_OK(MPI_Comm_free(&side));
}

/* A follower whose data is long, unlike its root's, must not wait to hear the root's setting. */
static void expect_too_much(void)
{
    MPI_Comm comm = world_with("off");
    int code = MPI_Bcast(in, rank == 1 ? LONG : 1, MPI_DOUBLE, 0, comm);
    CHECK_CLASS(code, rank == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_OK(MPI_Comm_free(&comm));
}

int main(void)
{
    static const char *const pairs[][2] = {{"sz:accuracy=1e-3", "off"},
                                           {"sz:accuracy=1e-3", "sz:accuracy=1e-9"},
                                           {"off", "lz4"}};
    CHECK_OK(MPI_Init(NULL, NULL));
    CHECK(size_of(MPI_COMM_WORLD) <= MOST_RANKS);
    rank = rank_in(MPI_COMM_WORLD);
    fill(out, 8, LONG, smooth, 0);
    for (int index = 0; index < LENGTH(pairs); index++) {
        /* Rank 1, rank 2, and then both. */
        is_odd = (rank == 1 || rank == 2) && (rank & (index + 1));
        within_one_group(pairs[index][is_odd]);
        between_groups(pairs[index][is_odd]);
    }
    expect_too_much();
    CHECK_OK(MPI_Finalize());
}
