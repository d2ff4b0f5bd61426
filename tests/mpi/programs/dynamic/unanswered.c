/* With no argument, prints a port's name and accepts nobody until its input ends. With a port's
 * name, says so and connects to it. */
#include "check.h"

int main(int argc, char **argv)
{
    char port[MPI_MAX_PORT_NAME] = "calling";
    MPI_Comm other;
    MPI_Init(&argc, &argv);
    if (argc == 1)
        MPI_Open_port(MPI_INFO_NULL, port);
    puts(port);
    fflush(stdout);
    if (argc == 1)
        getchar();
    else
        MPI_Comm_connect(argv[1], MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
    return MPI_Finalize();
}
