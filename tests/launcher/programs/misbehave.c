/* Rank 1 does what the argument says, while the other ranks wait for it in a barrier. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static void misbehave(const char *how, const char *argument) {
    if (!strcmp(how, "abort")) {
        MPI_Abort(MPI_COMM_WORLD, atoi(argument));
    } else if (!strcmp(how, "exit")) {
        exit(atoi(argument));
    } else if (!strcmp(how, "crash")) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        raise(SIGSEGV);
    } else if (!strcmp(how, "bad-call")) {
        MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
    } else if (!strcmp(how, "hang")) {
        for (;;) pause();
    } else if (!strcmp(how, "system")) {
        if (system(argument) != 0) exit(9);
    }
}

int main(int argc, char **argv) {
    int rank, size, *program, found;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &found);
    if (!strcmp(argv[1], "hang")) printf("%d\n", getpid());
    if (!strcmp(argv[1], "greet")) printf("%d/%d of %d\n", rank, size, found ? *program : -1);
    fflush(stdout);
    if (rank == 1) misbehave(argv[1], argv[2]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
