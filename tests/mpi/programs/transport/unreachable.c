/* On two nodes of two ranks. Rank 3 refuses calls, as a firewall would, and rank 1 waits for its
 * answer to a message that cannot get there. The argument is the call in which it waits. */
#include "transport.h"
#include <fcntl.h>
#include <sys/socket.h>

static void close_listeners(void)
{
    int nothing = open("/dev/null", O_RDONLY), closed = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        int listens = 0;
        getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
        if (listens)
            closed += dup2(nothing, descriptor) == descriptor;
    }
    CHECK(closed > 0);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const MPI_Comm world = MPI_COMM_WORLD;
    int rank = rank_in(world), question = 1, answer, has_come = 0;
    MPI_Request send, receive;
    if (rank == 3)
        close_listeners();
    MPI_Barrier(world);
    if (rank == 3)
        MPI_Recv(&question, 1, MPI_INT, 1, 0, world, MPI_STATUS_IGNORE);
    if (rank == 1) {
        MPI_Isend(&question, 1, MPI_INT, 3, 0, world, &send);
        if (strcmp(argv[1], "MPI_Recv") == 0)
            MPI_Recv(&answer, 1, MPI_INT, 3, 0, world, MPI_STATUS_IGNORE);
        for (MPI_Irecv(&answer, 1, MPI_INT, 3, 0, world, &receive); !has_come; usleep(10000))
            MPI_Test(&receive, &has_come, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
