/* What a rank learns from a PMIx launcher, and what it is refused. Prints "RANK runs APPNUM".
 * With an argument, rank 1 aborts before MPI_Init instead. */
#include "check.h"

#include <signal.h>
#include <unistd.h>

/* A thread of libpmix that took this signal would end the process. */
static void check_signals(void)
{
    sigset_t set;
    int number;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR1);
    usleep(20000);
    CHECK(sigwait(&set, &number) == 0);
}

static void check_spawn_is_refused(char *program)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Comm children;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int code = MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                              MPI_ERRCODES_IGNORE);
    CHECK_CLASS(code, MPI_ERR_SPAWN);
    MPI_Error_string(code, text, &length);
    CHECK(rank_in(MPI_COMM_WORLD) > 0 || strstr(text, "Muster's mpiexec"));
}

/* The others stay away from the launcher: Open MPI 4.1's mpirun itself can crash or hang when it
 * ends ranks that are connecting to it or are in a fence, whichever library they use. */
static void abort_before_init(void)
{
    if (strcmp(getenv("PMIX_RANK"), "1") == 0)
        MPI_Abort(MPI_COMM_WORLD, 43);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    int *appnum, *universe, found;
    if (argc > 1)
        abort_before_init();
    MPI_Init(NULL, NULL);
    check_signals();
    check_spawn_is_refused(argv[0]);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &found);
    CHECK(found && *universe > 0);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &appnum, &found);
    CHECK(found);
    printf("%d runs %d\n", rank_in(MPI_COMM_WORLD), *appnum);
    return MPI_Finalize();
}
