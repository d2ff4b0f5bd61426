/* More elements than an int can count, by messages and through the board. */
#include "forms.h"

int main(void)
{
    MPI_Init(NULL, NULL);
    const MPI_Count count = (1LL << 31) + 5, marks[] = {0, (1LL << 31) - 1, count - 1};
    /* The root's pages stay untouched but for the marks, and so take no memory. */
    char *data = calloc(count + 1, 1);
    int is_root = rank_in(MPI_COMM_WORLD) == 0;
    for (int turn = 1; turn <= 2; turn++) {
        for (int mark = 0; is_root && mark < LENGTH(marks); mark++)
            data[marks[mark]] = 10 * turn + mark;
        data[count] = is_root;
        MPI_Bcast_c(data, count, MPI_CHAR, 0, MPI_COMM_WORLD);
        for (int mark = 0; mark < LENGTH(marks); mark++)
            CHECK_EQ(data[marks[mark]], 10 * turn + mark);
        CHECK_EQ(data[count], is_root);
        open_board(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
