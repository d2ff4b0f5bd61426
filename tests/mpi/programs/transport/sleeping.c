/* Each kind of wait ends in a sleep in the kernel, from which the awaited event wakes it. */
#include "transport.h"

static char state_of(int pid)
{
    char path[64], text[512] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "r");
    CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    return strrchr(text, ')')[2];
}

static void wait_until_asleep(int pid)
{
    for (int in_a_row = 0; in_a_row < 5; usleep(2000))
        in_a_row = state_of(pid) == 'S' ? in_a_row + 1 : 0;
}

int main(int argc, char **argv)
{
    static char data[1 << 20];
    MPI_Init(&argc, &argv);
    int watches = rank_in(MPI_COMM_WORLD) == 0, pid = getpid();
    for (int i = 0; i < 50; i++)
        MPI_Bcast(&pid, 1, MPI_INT, 1, MPI_COMM_WORLD);
    if (watches) {
        wait_until_asleep(pid);
        MPI_Send(data, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        wait_until_asleep(pid);
        MPI_Recv(data, sizeof data, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        wait_until_asleep(pid);
        for (int i = 0; i < 2000; i++)
            MPI_Recv(data, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        wait_until_asleep(pid);
    } else {
        MPI_Recv(data, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(data, sizeof data, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        for (int i = 0; i < 2000; i++)
            MPI_Send(data, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
