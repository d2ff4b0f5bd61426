/* Rank 1 stays outside MPI for longer than a network time limit of 2 s, which is no failure. Once
 * its sends are complete rank 0 stays outside MPI too, until all of them have arrived. */
#include "check.h"
#include <signal.h>
#include <unistd.h>

enum { MESSAGES = 400, NUMBERS = 15000 };

int main(int argc, char **argv)
{
    static int data[NUMBERS];
    sigset_t received;
    sigemptyset(&received);
    sigaddset(&received, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &received, NULL);
    MPI_Init(&argc, &argv);
    int me = rank_in(MPI_COMM_WORLD), pid = getpid();
    MPI_Bcast(&pid, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (me == 1)
        usleep(3500000);
    for (int i = 0; i < MESSAGES; i++) {
        if (me == 0) {
            data[NUMBERS - 1] = i;
            MPI_Send(data, NUMBERS, MPI_INT, 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(data, NUMBERS, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_EQ(data[NUMBERS - 1], i);
        }
    }
    if (me == 0)
        CHECK_EQ(sigwaitinfo(&received, NULL), SIGRTMIN);
    else
        kill(pid, SIGRTMIN);
    return MPI_Finalize();
}
