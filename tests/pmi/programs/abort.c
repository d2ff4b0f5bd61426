/* The last rank aborts while the others wait for it. */
#include "expect.h"

int main(void)
{
    start();
    if (rank == size - 1)
        PMI_Abort(7, "the mesh has depth=0");
    PMI_Barrier();
    return 0;
}
