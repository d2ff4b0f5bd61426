/* A bad argument gives its class before anything is sent, so the communicator goes on working. */
#include "forms.h"
#include <stdint.h>

#define WORLD MPI_COMM_WORLD

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int rank = rank_in(WORLD), in[2] = {1, 1}, out[2], ones[] = {1, 1}, starts[] = {0, 1};
    MPI_Request request;
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(1, MPI_INT, &uncommitted);

    CHECK_CLASS(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Ibarrier(WORLD, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Neighbor_alltoall(in, 1, MPI_INT, out, 1, MPI_INT, WORLD), MPI_ERR_TOPOLOGY);

    CHECK_CLASS(MPI_Bcast(in, 1, MPI_INT, 2, WORLD), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Bcast(in, 1, MPI_INT, MPI_ROOT, WORLD), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Ireduce(in, out, 1, MPI_INT, MPI_SUM, MPI_PROC_NULL, WORLD, &request),
                MPI_ERR_ROOT);

    CHECK_CLASS(MPI_Bcast(in, -1, MPI_INT, 0, WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Reduce(in, out, -1, MPI_INT, MPI_SUM, 0, WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Allgatherv(in, 1, MPI_INT, out, (int[]){1, -1}, starts, MPI_INT, WORLD),
                MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Alltoall_c(in, INT64_MAX / 4, MPI_INT, out, 1, MPI_INT, WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Reduce_scatter_block_c(in, out, INT64_MAX, MPI_INT, MPI_SUM, WORLD),
                MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Allgatherv(in, 1, MPI_INT, out, NULL, starts, MPI_INT, WORLD), MPI_ERR_ARG);

    CHECK_CLASS(MPI_Bcast(in, 1, MPI_DATATYPE_NULL, 0, WORLD), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Allgather(in, 1, MPI_INT, out, 1, uncommitted, WORLD), MPI_ERR_TYPE);

    CHECK_CLASS(MPI_Allreduce(in, out, 1, MPI_INT, MPI_OP_NULL, WORLD), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allreduce(in, out, 1, MPI_FLOAT, MPI_BAND, WORLD), MPI_ERR_OP);
    CHECK_CLASS(MPI_Iscan(in, out, 1, MPI_INT, MPI_REPLACE, WORLD, &request), MPI_ERR_OP);
    CHECK_CLASS(MPI_Reduce_init(in, out, 1, MPI_INT, MPI_MAXLOC, 0, WORLD, MPI_INFO_NULL, &request),
                MPI_ERR_OP);

    CHECK_CLASS(MPI_Bcast(NULL, 1, MPI_INT, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Reduce(MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, 1 - rank, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Alltoall(in, 1, MPI_INT, MPI_IN_PLACE, 1, MPI_INT, WORLD), MPI_ERR_BUFFER);

    CHECK_CLASS(MPI_Allreduce(in, in, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Exscan(in, in, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Gather(in + rank, 1, MPI_INT, in, 1, MPI_INT, rank, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Scatter(in, 1, MPI_INT, in + rank, 1, MPI_INT, rank, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allgather(in + rank, 1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Alltoallv(in, ones, starts, MPI_INT, in, ones, starts, MPI_INT, WORLD),
                MPI_ERR_BUFFER);
    CHECK_OK(MPI_Allreduce(NULL, NULL, 0, MPI_INT, MPI_SUM, WORLD));

    /* A difference between ranks shows when the data arrives. */
    CHECK_OK(MPI_Ibcast(in, 2 - rank, MPI_INT, 0, WORLD, &request));
    int expected = rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE;
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), expected);
    char text[MPI_MAX_ERROR_STRING];
    int gathered[4], length;
    MPI_Error_string(MPI_ERR_TRUNCATE, text, &length);
    CHECK(rank == 0 || strstr(text, "the ranks' calls or amounts differ"));
    CHECK_OK(MPI_Iallgather(in, 1 + rank, MPI_INT, gathered, 2, MPI_INT, WORLD, &request));
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);

    CHECK_OK(MPI_Allreduce(in, out, 2, MPI_INT, MPI_SUM, WORLD));
    CHECK(out[0] == 2 && out[1] == 2);
    return MPI_Finalize();
}
