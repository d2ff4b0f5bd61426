/* Attributes of communicators and datatypes, with callbacks that fail or call MPI. */
#include "communicators.h"

static int verdict = MPI_SUCCESS;
static long deleted_sum;

static int copy_next(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *flag)
{
    *(char **)copy = (char *)value + *(int *)extra;
    *flag = 1;
    return verdict;
}

static int add_up(MPI_Comm comm, int key, void *value, void *extra)
{
    void *still_there;
    int found;
    CHECK_OK(MPI_Comm_get_attr(comm, key, &still_there, &found));
    CHECK(found && still_there == value);
    CHECK_OK(MPI_Comm_delete_attr(comm, key));
    if (verdict == MPI_SUCCESS)
        deleted_sum += (long)value;
    return verdict;
}

static int add_up_type(MPI_Datatype type, int key, void *value, void *extra)
{
    int size;
    CHECK_OK(MPI_Type_size(type, &size));
    deleted_sum += size * (long)value;
    return MPI_SUCCESS;
}

/* -1 stands for no value. */
static long cached(MPI_Comm comm, int key)
{
    void *value;
    int found;
    CHECK_OK(MPI_Comm_get_attr(comm, key, &value, &found));
    return found ? (long)value : -1;
}

static void communicators(void)
{
    int step = 10, counted, same, dropped;
    MPI_Comm comm, copy;
    CHECK_OK(MPI_Comm_create_keyval(copy_next, add_up, &counted, &step));
    CHECK_OK(MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, &same, NULL));
    CHECK_OK(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, add_up, &dropped, NULL));
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    CHECK_OK(MPI_Comm_set_attr(comm, counted, (void *)1));
    CHECK_OK(MPI_Comm_set_attr(comm, counted, (void *)2));
    CHECK_EQ(deleted_sum, 1);
    CHECK_OK(MPI_Attr_put(comm, same, (void *)3));
    CHECK_OK(MPI_Comm_set_attr(comm, dropped, (void *)100));
    CHECK_OK(MPI_Comm_dup(comm, &copy));
    CHECK(cached(copy, counted) == 12 && cached(copy, same) == 3 && cached(copy, dropped) == -1);
    CHECK_OK(MPI_Comm_free(&copy));
    CHECK_EQ(deleted_sum, 13);

    verdict = MPI_ERR_IO;
    CHECK_CLASS(MPI_Comm_dup(comm, &copy), MPI_ERR_IO);
    CHECK(copy == MPI_COMM_NULL);
    CHECK_CLASS(MPI_Comm_delete_attr(comm, counted), MPI_ERR_IO);
    CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_IO);
    CHECK_EQ(cached(comm, counted), 2);
    verdict = MPI_SUCCESS;

    /* A freed key lasts as long as its values. */
    int number = counted;
    CHECK_OK(MPI_Comm_free_keyval(&counted));
    CHECK_EQ(counted, MPI_KEYVAL_INVALID);
    CHECK_EQ(cached(comm, number), 2);
    CHECK_OK(MPI_Comm_free(&comm));
    CHECK_EQ(deleted_sum, 115);
    CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_SELF, number, NULL), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Comm_delete_attr(MPI_COMM_SELF, MPI_KEYVAL_INVALID), MPI_ERR_KEYVAL);
}

static void datatypes(void)
{
    int key, found;
    void *value;
    MPI_Datatype copy;
    deleted_sum = 0;
    CHECK_OK(MPI_Type_create_keyval(MPI_TYPE_DUP_FN, add_up_type, &key, NULL));
    CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL), MPI_ERR_KEYVAL);
    CHECK_OK(MPI_Type_set_attr(MPI_INT, key, (void *)5));
    CHECK_OK(MPI_Type_dup(MPI_INT, &copy));
    CHECK_OK(MPI_Type_delete_attr(MPI_INT, key));
    CHECK_OK(MPI_Type_get_attr(MPI_INT, key, &value, &found));
    CHECK(!found);
    CHECK_OK(MPI_Type_get_attr(copy, key, &value, &found));
    CHECK(found && value == (void *)5);
    CHECK_OK(MPI_Type_free(&copy));
    CHECK_EQ(deleted_sum, 2 * 5 * sizeof(int));
    CHECK_OK(MPI_Type_free_keyval(&key));
}

static void predefined(void)
{
    int key = MPI_TAG_UB, class;
    CHECK_EQ(*(int *)cached(MPI_COMM_WORLD, MPI_TAG_UB), 0x7fffffff);
    CHECK_EQ(*(int *)cached(MPI_COMM_WORLD, MPI_IO), MPI_ANY_SOURCE);
    CHECK_EQ(*(int *)cached(MPI_COMM_WORLD, MPI_APPNUM), 0);
    CHECK_EQ(*(int *)cached(MPI_COMM_WORLD, MPI_LASTUSEDCODE), MPI_ERR_LASTCODE);
    MPI_Add_error_class(&class);
    CHECK_EQ(*(int *)cached(MPI_COMM_WORLD, MPI_LASTUSEDCODE), class);
    CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Comm_free_keyval(&key), MPI_ERR_KEYVAL);
}

int main(void)
{
    init_returning_errors();
    communicators();
    datatypes();
    predefined();
    return MPI_Finalize();
}
