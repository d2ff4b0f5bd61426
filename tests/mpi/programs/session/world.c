/* The states of the world model, and what MPI_Finalize does before it ends MPI. */
#include "sessions.h"
#include <pthread.h>

static long deleted[3];
static int deletions;

static void check_state(int initialized, int finalized)
{
    int flag;
    CHECK_OK(MPI_Initialized(&flag));
    CHECK_EQ(flag, initialized);
    CHECK_OK(MPI_Finalized(&flag));
    CHECK_EQ(flag, finalized);
}

static int on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
    check_state(1, 0);
    check_everyone(MPI_COMM_WORLD);
    CHECK(comm == (value ? MPI_COMM_SELF : MPI_COMM_WORLD));
    deleted[deletions++] = (long)value;
    return MPI_SUCCESS;
}

static void *ask_if_main(void *flag)
{
    CHECK_OK(MPI_Is_thread_main(flag));
    return NULL;
}

int main(void)
{
    int level, flag, keys[2];
    pthread_t thread;
    check_state(0, 0);
    CHECK_OK(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level));
    CHECK_EQ(level, MPI_THREAD_MULTIPLE);
    CHECK_OK(MPI_Query_thread(&level));
    CHECK_EQ(level, MPI_THREAD_MULTIPLE);
    check_state(1, 0);
    ask_if_main(&flag);
    CHECK(flag);
    pthread_create(&thread, NULL, ask_if_main, &flag);
    pthread_join(thread, NULL);
    CHECK(!flag);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Init(NULL, NULL), MPI_ERR_OTHER);

    for (int i = 0; i < 2; i++)
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &keys[i], NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, keys[1], (void *)1);
    MPI_Comm_set_attr(MPI_COMM_SELF, keys[0], (void *)2);
    MPI_Comm_set_attr(MPI_COMM_WORLD, keys[0], NULL);
    CHECK_OK(MPI_Finalize());
    check_state(1, 1);
    CHECK(deletions == 3 && deleted[0] == 2 && deleted[1] == 1 && deleted[2] == 0);
    return 0;
}
