/* When a communicator has a board in shared memory, and what waiting at one must not stop. */
#include "forms.h"
#include <sys/resource.h>
#include <unistd.h>

static int rank, size;

static void check_sum(MPI_Comm comm)
{
    int sum;
    CHECK_OK(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm));
    CHECK_EQ(sum, size * (size - 1) / 2);
}

static void comes_with_use_and_goes_with_the_communicator(void)
{
    int before = segments();
    MPI_Comm comm = new_comm();
    check_sum(comm);
    CHECK_EQ(segments(), before);
    open_board(comm);
    CHECK_EQ(segments(), before + 1);
    MPI_Comm_free(&comm);
    CHECK_EQ(segments(), before);
}

static void is_given_up_by_all_if_one_has_no_descriptor(int unlucky)
{
    int before = segments();
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    MPI_Comm comm = new_comm();
    if (rank == unlucky)
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, usual.rlim_max}) == 0);
    open_board(comm);
    setrlimit(RLIMIT_NOFILE, &usual);
    check_sum(comm);
    CHECK_EQ(segments(), before);
    MPI_Comm_free(&comm);
}

static void is_not_made_past_the_limit(void)
{
    MPI_Comm comms[260];
    int before = segments();
    for (int index = 0; index < LENGTH(comms); index++)
        open_board(comms[index] = new_comm());
    /* The world has one of the 256. */
    CHECK_EQ(segments(), before + 255);
    for (int index = 0; index < LENGTH(comms); index++) {
        check_sum(comms[index]);
        MPI_Comm_free(&comms[index]);
    }
}

static void keeps_messages_moving(void)
{
    enum { LONG = 4 << 20 };
    char *data = calloc(LONG, 1);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0)
        MPI_Irecv(data, LONG, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
    if (rank == 1)
        MPI_Ssend(memset(data, 7, LONG), LONG, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(data[LONG - 1], rank < 2 ? 7 : 0);
    free(data);
}

static void wakes_those_who_fell_asleep(void)
{
    for (int late = 0; late < size; late += size - 1) {
        if (rank == late)
            usleep(100000);
        check_sum(MPI_COMM_WORLD);
        /* The root runs out of room, and sleeps until the late rank reads. */
        if (rank == late)
            usleep(100000);
        for (int turn = 0; turn < 40; turn++) {
            int root = (late + 1) % size, value = rank == root ? turn : -1;
            MPI_Bcast(&value, 1, MPI_INT, root, MPI_COMM_WORLD);
            CHECK_EQ(value, turn);
        }
    }
}

static void refuses_different_lengths(void)
{
    MPI_Comm comm = new_comm();
    open_board(comm);
    int count = rank == 0 ? 50000 : 1;
    int *in = calloc(count * size, sizeof(int)), *out = calloc(count * size, sizeof(int));
    CHECK_CLASS(MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, comm), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Allgather(in, count, MPI_INT, out, count, MPI_INT, comm), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Alltoall(in, count, MPI_INT, out, count, MPI_INT, comm), MPI_ERR_TRUNCATE);
    int expected = rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE;
    CHECK_CLASS(MPI_Bcast(in, count, MPI_INT, 0, comm), expected);
    check_sum(comm);
    free(in), free(out);
    MPI_Comm_free(&comm);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    /* Inboxes are segments too, so all are mapped before any is counted. */
    for (int peer = 0; peer < size; peer++)
        MPI_Sendrecv(NULL, 0, MPI_INT, (rank + peer) % size, 0, NULL, 0, MPI_INT,
                     (rank + size - peer) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    open_board(MPI_COMM_WORLD);

    comes_with_use_and_goes_with_the_communicator();
    is_given_up_by_all_if_one_has_no_descriptor(0);
    is_given_up_by_all_if_one_has_no_descriptor(size - 1);
    is_not_made_past_the_limit();
    keeps_messages_moving();
    wakes_those_who_fell_asleep();
    refuses_different_lengths();
    return MPI_Finalize();
}
