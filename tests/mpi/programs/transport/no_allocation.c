/* Once the link exists, blocking sends and receives of short messages allocate nothing, unless
 * they wait so long that the launcher is told. */
#include "transport.h"

extern void *__libc_malloc(size_t);
static long allocations;

/* Takes the place of the C library's function, for MPI too. */
void *malloc(size_t bytes)
{
    allocations++;
    return __libc_malloc(bytes);
}

static void ping_pong(int me, int rounds)
{
    char data[1000] = "";
    for (int round = 0; round < rounds; round++) {
        long before = allocations;
        double start = MPI_Wtime();
        if (me == 0)
            MPI_Send(data, round % 1000, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(data, 1000, MPI_BYTE, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (me == 1)
            MPI_Send(data, round % 1000, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        if (MPI_Wtime() - start >= 0.2)
            allocations = before;
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    CHECK(allocations > 0);
    int me = rank_in(MPI_COMM_WORLD);
    /* A wait that is long enough to be queued, so that the queues exist too. */
    for (int slow = 0; slow < 2; slow++) {
        usleep(me == slow ? 20000 : 0);
        MPI_Sendrecv(NULL, 0, MPI_BYTE, 1 - me, 0, NULL, 0, MPI_BYTE, 1 - me, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
    ping_pong(me, 100);
    long before = allocations;
    ping_pong(me, 2000);
    CHECK_EQ(allocations - before, 0);
    return MPI_Finalize();
}
