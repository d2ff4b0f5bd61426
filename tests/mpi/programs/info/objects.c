/* Info objects before, during and after MPI. Run with the arguments "one two". */
#include "communicators.h"

static void edit(void)
{
    char text[MPI_MAX_INFO_KEY] = "untouched";
    int number = 0, found;
    MPI_Info info, copy;
    CHECK_OK(MPI_Info_create(&info));
    CHECK_OK(MPI_Info_set(info, "b", "first"));
    CHECK_OK(MPI_Info_set(info, "a", ""));
    CHECK_OK(MPI_Info_set(info, "b", " \xff path "));
    CHECK_OK(MPI_Info_dup(info, &copy));
    CHECK_OK(MPI_Info_delete(info, "b"));
    CHECK_OK(MPI_Info_get_nkeys(info, &number));
    CHECK_EQ(number, 1);
    CHECK_STR(value_of(copy, "b"), " \xff path ");
    CHECK_STR(value_of(copy, "a"), "");

    number = 0;
    CHECK_OK(MPI_Info_get_string(copy, "b", &number, NULL, &found));
    CHECK(found && number == 9);
    CHECK_OK(MPI_Info_get_string(copy, "c", &number, text, &found));
    CHECK(!found && number == 9);
    CHECK_STR(text, "untouched");
    CHECK_OK(MPI_Info_get_valuelen(copy, "b", &number, &found));
    CHECK_EQ(number, 8);
    CHECK_OK(MPI_Info_get(copy, "b", 4, text, &found));
    CHECK_STR(text, " \xff p");
    CHECK_OK(MPI_Info_get_nthkey(copy, 1, text));
    CHECK_STR(text, "a");
    CHECK_OK(MPI_Info_free(&copy));
    CHECK_OK(MPI_Info_free(&info));
    CHECK(info == MPI_INFO_NULL);
}

static void bad_arguments(void)
{
    char text[MPI_MAX_INFO_VAL + 2] = {0}, *end = text + sizeof text - 1;
    MPI_Info info, predefined = MPI_INFO_ENV;
    memset(text, 'x', sizeof text - 1);
    MPI_Info_create(&info);
    CHECK_OK(MPI_Info_set(info, end - (MPI_MAX_INFO_KEY - 1), end - MPI_MAX_INFO_VAL));
    CHECK_CLASS(MPI_Info_set(info, end - MPI_MAX_INFO_KEY, "v"), MPI_ERR_INFO_KEY);
    CHECK_CLASS(MPI_Info_set(info, "", "v"), MPI_ERR_INFO_KEY);
    CHECK_CLASS(MPI_Info_set(info, "k", text), MPI_ERR_INFO_VALUE);
    CHECK_CLASS(MPI_Info_delete(info, "k"), MPI_ERR_INFO_NOKEY);
    CHECK_CLASS(MPI_Info_get_nthkey(info, 1, text), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Info_set(MPI_INFO_NULL, "k", "v"), MPI_ERR_INFO);
    CHECK_CLASS(MPI_Info_free(&predefined), MPI_ERR_INFO);
}

int main(int argc, char **argv)
{
    MPI_Info launch;
    edit();
    CHECK_OK(MPI_Info_create_env(2, (char *[]){"program", "word"}, &launch));
    CHECK_STR(value_of(launch, "command"), "program");
    CHECK_STR(value_of(launch, "argv"), "word");

    init_returning_errors();
    CHECK_STR(value_of(MPI_INFO_ENV, "command"), argv[0]);
    CHECK_STR(value_of(MPI_INFO_ENV, "argv"), "one two");
    CHECK_EQ(atoi(value_of(MPI_INFO_ENV, "maxprocs")), size_of(MPI_COMM_WORLD));
    bad_arguments();
    MPI_Finalize();
    edit();
    return 0;
}
