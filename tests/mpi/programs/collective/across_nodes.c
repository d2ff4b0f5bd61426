/* Who uses the network and the board, on several nodes that each have several ranks. */
#include "forms.h"
#include <sys/socket.h>

static int rank, size;

static int connections(void)
{
    int count = 0;
    for (int descriptor = 3; descriptor < 1024; descriptor++) {
        struct sockaddr_storage peer;
        socklen_t length = sizeof peer;
        if (getpeername(descriptor, (struct sockaddr *)&peer, &length) == 0)
            count += peer.ss_family == AF_INET || peer.ss_family == AF_INET6;
    }
    return count;
}

static void use_every_root(MPI_Comm comm)
{
    int all[size], got, total = size * (size - 1) / 2;
    for (int root = 0; root < size; root++) {
        got = rank;
        COLLECTIVE(Bcast, Ibcast, comm, &got, 1, MPI_INT, root);
        CHECK_EQ(got, root);
        COLLECTIVE(Reduce, Ireduce, comm, &rank, &got, 1, MPI_INT, MPI_SUM, root);
        CHECK_EQ(got, rank == root ? total : root);
        COLLECTIVE(Gather, Igather, comm, &rank, 1, MPI_INT, all, 1, MPI_INT, root);
        COLLECTIVE(Scatter, Iscatter, comm, all, 1, MPI_INT, &got, 1, MPI_INT, root);
        CHECK_EQ(got, rank);
    }
    COLLECTIVE(Allreduce, Iallreduce, comm, &rank, &got, 1, MPI_INT, MPI_SUM);
    CHECK_EQ(got, total);
    COLLECTIVE(Allgather, Iallgather, comm, &rank, 1, MPI_INT, all, 1, MPI_INT);
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, comm, all, &got, 1, MPI_INT, MPI_SUM);
    CHECK_EQ(got, size * rank);
}

static void only_the_roots_of_nodes_connect(int root)
{
    for (form = 0; form < FORMS; form++)
        use_every_root(MPI_COMM_WORLD);
    CHECK_EQ(connections() > 0, rank == root);
    /* Nobody may connect for the next check while another rank still counts. */
    MPI_Barrier(MPI_COMM_WORLD);
}

static void an_unguided_split_finds_the_nodes_and_says_so(int root)
{
    MPI_Info info;
    MPI_Comm node;
    char resource[32];
    int length = sizeof resource, found, lowest;
    MPI_Info_create(&info);
    CHECK_OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &node));
    MPI_Allreduce(&rank, &lowest, 1, MPI_INT, MPI_MIN, node);
    CHECK_EQ(lowest, root);
    MPI_Info_get_string(info, "mpi_hw_resource_type", &length, resource, &found);
    CHECK(found);
    CHECK_STR(resource, "mpi_shared_memory");
    MPI_Comm_free(&node);
    MPI_Info_free(&info);
}

static void each_node_gets_one_board(void)
{
    /* Inboxes are segments too, so all are mapped before any is counted. */
    for (int peer = 0; peer < size; peer++)
        MPI_Sendrecv(NULL, 0, MPI_INT, (rank + peer) % size, 0, NULL, 0, MPI_INT,
                     (rank + size - peer) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int before = segments();
    MPI_Comm comm = new_comm();
    open_board(comm);
    CHECK_EQ(segments(), before + 1);
    MPI_Comm_free(&comm);
    CHECK_EQ(segments(), before);
}

static void a_wrong_length_on_one_board_fails_all_nodes(void)
{
    MPI_Comm comm = new_comm();
    open_board(comm);
    for (int odd = 0; odd < size; odd++) {
        int data[2] = {rank, rank}, count = rank == odd ? 1 : 2;
        CHECK_CLASS(MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_INT, MPI_SUM, comm),
                    MPI_ERR_TRUNCATE);
        CHECK_CLASS(MPI_Bcast(data, count, MPI_INT, odd, comm),
                    rank == odd ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
    }
    form = BOARD;
    use_every_root(comm);
    MPI_Comm_free(&comm);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    only_the_roots_of_nodes_connect(node_root());
    an_unguided_split_finds_the_nodes_and_says_so(node_root());
    each_node_gets_one_board();
    a_wrong_length_on_one_board_fails_all_nodes();
    return MPI_Finalize();
}
