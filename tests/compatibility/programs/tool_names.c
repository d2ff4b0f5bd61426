/* Prints the name of everything that MPI_T offers, once a look-up by that name has found it. */
#include "check.h"

static char name[256];
static int length;

static int *room(void)
{
    length = sizeof name;
    return &length;
}

int main(void)
{
    int count, index, class;
    CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &count));
    CHECK_OK(MPI_T_cvar_get_num(&count));
    for (int at = 0; at < count; at++) {
        CHECK_OK(MPI_T_cvar_get_info(at, name, room(), 0, 0, 0, 0, 0, 0, 0));
        CHECK_OK(MPI_T_cvar_get_index(name, &index));
        printf("cvar %s\n", name);
    }
    CHECK_OK(MPI_T_pvar_get_num(&count));
    for (int at = 0; at < count; at++) {
        CHECK_OK(MPI_T_pvar_get_info(at, name, room(), 0, &class, 0, 0, 0, 0, 0, 0, 0, 0));
        CHECK_OK(MPI_T_pvar_get_index(name, class, &index));
        printf("pvar %s class %d\n", name, class);
    }
    CHECK_OK(MPI_T_event_get_num(&count));
    for (int at = 0; at < count; at++) {
        CHECK_OK(MPI_T_event_get_info(at, name, room(), 0, 0, 0, 0, 0, 0, 0, 0, 0));
        CHECK_OK(MPI_T_event_get_index(name, &index));
        printf("event %s\n", name);
    }
    CHECK_OK(MPI_T_category_get_num(&count));
    for (int at = 0; at < count; at++) {
        CHECK_OK(MPI_T_category_get_info(at, name, room(), 0, 0, 0, 0, 0));
        CHECK_OK(MPI_T_category_get_index(name, &index));
        printf("category %s\n", name);
    }
    return MPI_T_finalize();
}
