/* A user's alltoall of floats: rank R sends the file sent.R, and writes what it gets to got.R. */
#include "check.h"

enum { RANKS = 2, COUNT = 20000 };

static FILE *open_own(const char *stem, const char *mode)
{
    int rank;
    char name[32];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(name, sizeof name, "%s.%d", stem, rank);
    FILE *file = fopen(name, mode);
    CHECK(file);
    return file;
}

int main(void)
{
    static float sent[RANKS * COUNT], got[RANKS * COUNT];
    MPI_Init(NULL, NULL);
    CHECK_EQ(fread(sent, sizeof sent, 1, open_own("sent", "rb")), 1);
    MPI_Alltoall(sent, COUNT, MPI_FLOAT, got, COUNT, MPI_FLOAT, MPI_COMM_WORLD);
    CHECK_EQ(fwrite(got, sizeof got, 1, open_own("got", "wb")), 1);
    return MPI_Finalize();
}
