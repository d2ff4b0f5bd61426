/* One rank has another setting than the rest. Every call must end, and some rank must learn why. */
#include "fields.h"

#define COUNT (8 * LONG)

static double out[COUNT], in[COUNT];

static int class_of(int code)
{
    int class;
    CHECK_OK(MPI_Error_class(code, &class));
    return class;
}

/* A rank that has failed passes on nothing, which its readers see as too little data. */
#define CHECK_CONFLICT(call)                                                                   \
    do {                                                                                       \
        int class_ = class_of(call), found_ = class_ == MPI_ERR_NOT_SAME;                      \
        CHECK(found_ || class_ == MPI_ERR_TRUNCATE || class_ == MPI_SUCCESS);                  \
        MPI_Allreduce(MPI_IN_PLACE, &found_, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);             \
        if (!found_)                                                                           \
            FAIL("no rank saw the conflict in %s", #call);                                     \
    } while (0)

static void disagree(const char *usual, const char *odd, int odd_rank)
{
    int rank = rank_in(MPI_COMM_WORLD), last = size_of(MPI_COMM_WORLD) - 1;
    MPI_Comm comm = world_with(rank == odd_rank ? odd : usual);
    fill(out, 8, COUNT, smooth, 0);
    if (rank == 0)
        CHECK_CLASS(MPI_Send(out, LONG, MPI_DOUBLE, last, 0, comm), MPI_ERR_NOT_SAME);
    if (rank == last)
        CHECK_CLASS(MPI_Recv(in, LONG, MPI_DOUBLE, 0, 0, comm, MPI_STATUS_IGNORE), MPI_ERR_NOT_SAME);
    CHECK_CONFLICT(MPI_Alltoall(out, LONG, MPI_DOUBLE, in, LONG, MPI_DOUBLE, comm));
    CHECK_CONFLICT(MPI_Allgather(out, LONG, MPI_DOUBLE, in, LONG, MPI_DOUBLE, comm));
    CHECK_CONFLICT(MPI_Gather(out, LONG, MPI_DOUBLE, in, LONG, MPI_DOUBLE, 0, comm));
    CHECK_CONFLICT(MPI_Scatter(out, LONG, MPI_DOUBLE, in, LONG, MPI_DOUBLE, 0, comm));
    for (int count = LONG / 2 + 1; count < COUNT; count *= 12) {
        CHECK_CONFLICT(MPI_Bcast(out, count, MPI_DOUBLE, 0, comm));
        CHECK_CONFLICT(MPI_Reduce(out, in, count, MPI_DOUBLE, MPI_SUM, 0, comm));
        CHECK(MPI_Allreduce(out, in, count, MPI_DOUBLE, MPI_SUM, comm) != MPI_SUCCESS);
    }

    /* Nothing is left over that could spoil later calls. */
    CHECK_OK(set_codec(comm, "lz4"));
    fill(out, 8, COUNT, smooth, rank);
    CHECK_OK(MPI_Bcast(out, COUNT, MPI_DOUBLE, 0, comm));
    CHECK_FIELD(out, 8, COUNT, smooth, 0, 0);
    CHECK_OK(MPI_Comm_free(&comm));
}

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    const char *others[] = {"off", "lz4", "sz:accuracy=0.01", "zfp:accuracy=0.001"};
    for (int index = 0; index < LENGTH(others); index++) {
        disagree("sz:accuracy=0.001", others[index], size_of(MPI_COMM_WORLD) - 1);
        disagree("sz:accuracy=0.001", others[index], 0);
    }
    disagree("off", "lz4", 0);
    disagree("off", "lz4", size_of(MPI_COMM_WORLD) - 1);
    CHECK_OK(MPI_Finalize());
}
