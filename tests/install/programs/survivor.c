/* Usage: survivor [FILE [HOST]]
 *
 * Says that it runs, and waits until FILE exists. It then spawns two children, on HOST if one is
 * named, and they spawn two more. Each generation counts its processes and those of the next. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int count_with(MPI_Comm others)
{
    int one = 1, count;
    MPI_Comm all;
    MPI_Intercomm_merge(others, 0, &all);
    MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, all);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&others);
    return count;
}

static MPI_Comm spawn(char *program, char *role, char *host)
{
    char *arguments[] = {role, NULL};
    MPI_Comm children;
    MPI_Info info;
    MPI_Info_create(&info);
    if (host)
        MPI_Info_set(info, "host", host);
    MPI_Comm_spawn(program, arguments, 2, info, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
    return children;
}

int main(int argc, char **argv)
{
    int rank, size, is_right = 1;
    MPI_Comm parent;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL) {
        if (rank == 0)
            puts("running"), fflush(stdout);
        while (argc > 1 && access(argv[1], F_OK) != 0)
            usleep(10000);
        is_right = count_with(spawn(argv[0], "child", argc > 2 ? argv[2] : NULL)) == size + 2;
        if (rank == 0 && is_right)
            puts("survived");
    } else {
        if (strcmp(argv[1], "child") == 0)
            is_right = count_with(spawn(argv[0], "grandchild", NULL)) == 4;
        count_with(parent);
    }
    MPI_Finalize();
    return !is_right;
}
