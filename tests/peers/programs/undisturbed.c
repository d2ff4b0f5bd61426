/* Using the network changes no signal handler and starts no thread. */
#include "check.h"
#include <dirent.h>
#include <signal.h>

static void on_interrupt(int signal)
{
    (void)signal;
}

static int threads(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    for (struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

int main(int argc, char **argv)
{
    static struct sigaction before[NSIG], after[NSIG];
    signal(SIGINT, on_interrupt);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &before[number]);
    MPI_Init(&argc, &argv);
    int ranks = 1;
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(ranks, size_of(MPI_COMM_WORLD));
    for (int number = 1; number < NSIG; number++) {
        sigaction(number, NULL, &after[number]);
        if (after[number].sa_handler != before[number].sa_handler)
            FAIL("signal %d has a new handler", number);
    }
    CHECK_EQ(threads(), 1);
    return MPI_Finalize();
}
