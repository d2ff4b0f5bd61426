/* Checks that it runs on Muster, and prints the path of the library. Valid as C and as C++. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    Dl_info place;
    MPI_Get_library_version(version, &length);
    if (strncmp(version, "Muster ", 7) != 0 || !dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &place))
        return 1;
    puts(place.dli_fname);
    return 0;
}
