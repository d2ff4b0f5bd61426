/* Collectives on an intercommunicator between the first two ranks and the rest. */
#include "forms.h"

int main(void)
{
    MPI_Init(NULL, NULL);
    int me = rank_in(MPI_COMM_WORLD), is_first = me < 2, first_remote = is_first ? 2 : 0, remote;
    MPI_Comm side, inter;
    MPI_Comm_split(MPI_COMM_WORLD, is_first, 0, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, first_remote, 0, &inter);
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    MPI_Comm_remote_size(inter, &remote);
    int local = size_of(inter), remote_sum = remote * first_remote + remote * (remote - 1) / 2;
    int in[local * remote], out[local * remote], got;
    open_board(inter);

    for (form = 0; form < FORMS; form++) {
        for (int at = 0; at < local * remote; at++)
            in[at] = 100 * at + me, out[at] = -1;
        if (me == 0) {
            int root = MPI_PROC_NULL;
            COLLECTIVE(Bcast, Ibcast, inter, NO_BUFFER, NO_COUNT, NO_TYPE, root);
            COLLECTIVE(Scatter, Iscatter, inter, NULL, -1, NO_TYPE, NULL, -1, NO_TYPE, root);
            COLLECTIVE(Gather, Igather, inter, NULL, -1, NO_TYPE, NULL, -1, NO_TYPE, root);
            COLLECTIVE(Reduce, Ireduce, inter, NULL, NULL, NO_COUNT, NO_TYPE, MPI_OP_NULL, root);
        } else if (me == 1) {
            COLLECTIVE(Bcast, Ibcast, inter, &me, 1, MPI_INT, MPI_ROOT);
            COLLECTIVE(Scatter, Iscatter, inter, in, 1, MPI_INT, NULL, -1, NO_TYPE, MPI_ROOT);
            COLLECTIVE(Gather, Igather, inter, NULL, -1, NO_TYPE, out, 1, MPI_INT, MPI_ROOT);
            CHECK(memcmp(in, out, remote * sizeof(int)) == 0);
            COLLECTIVE(Reduce, Ireduce, inter, NO_BUFFER, &got, 1, MPI_INT, MPI_SUM, MPI_ROOT);
            CHECK_EQ(got, remote_sum);
        } else {
            COLLECTIVE(Bcast, Ibcast, inter, &got, 1, MPI_INT, 1);
            CHECK_EQ(got, 1);
            COLLECTIVE(Scatter, Iscatter, inter, NULL, -1, NO_TYPE, &got, 1, MPI_INT, 1);
            CHECK_EQ(got, 100 * rank_in(inter) + 1);
            COLLECTIVE(Gather, Igather, inter, &got, 1, MPI_INT, NULL, -1, NO_TYPE, 1);
            COLLECTIVE(Reduce, Ireduce, inter, &me, NO_BUFFER, 1, MPI_INT, MPI_SUM, 1);
        }

        COLLECTIVE(Allreduce, Iallreduce, inter, &me, &got, 1, MPI_INT, MPI_SUM);
        CHECK_EQ(got, remote_sum);
        COLLECTIVE(Allgather, Iallgather, inter, &me, 1, MPI_INT, out, 1, MPI_INT);
        for (int peer = 0; peer < remote; peer++)
            CHECK_EQ(out[peer], first_remote + peer);
        COLLECTIVE(Alltoall, Ialltoall, inter, in, 1, MPI_INT, out, 1, MPI_INT);
        for (int peer = 0; peer < remote; peer++)
            CHECK_EQ(out[peer], 100 * rank_in(inter) + first_remote + peer);
        COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, inter, in, out, remote, MPI_INT,
                   MPI_SUM);
        for (int at = 0; at < remote; at++)
            CHECK_EQ(out[at], 100 * (rank_in(inter) * remote + at) * remote + remote_sum);
    }

    CHECK_CLASS(MPI_Scan(&me, &got, 1, MPI_INT, MPI_SUM, inter), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Bcast(&got, 1, MPI_INT, remote, inter), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Allreduce(MPI_IN_PLACE, &got, 1, MPI_INT, MPI_SUM, inter), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allgather(MPI_IN_PLACE, 1, MPI_INT, out, 1, MPI_INT, inter), MPI_ERR_BUFFER);
    return MPI_Finalize();
}
