/* The calls of PMI 1.1, rightly and wrongly used. Prints "RANK of SIZE, app APPNUM". */
#include "expect.h"

static void bad_arguments_get_their_codes(void)
{
    int key_max, value_max, name_max;
    OK(PMI_KVS_Get_name_length_max(&name_max));
    OK(PMI_KVS_Get_key_length_max(&key_max));
    OK(PMI_KVS_Get_value_length_max(&value_max));
    EXPECT((int)strlen(kvs) < name_max && key_max <= value_max, 1);
    char *text = calloc(value_max + 1, 1);
    memset(text, 'x', value_max);
    EXPECT(PMI_KVS_Put(kvs, text + value_max - key_max, "v"), PMI_ERR_INVALID_KEY_LENGTH);
    EXPECT(PMI_KVS_Put(kvs, "k", text), PMI_ERR_INVALID_VAL_LENGTH);

    /* One byte less of each is the longest that works. */
    char *key = text + value_max - key_max + 1, *value = malloc(value_max);
    if (rank == 0)
        OK(PMI_KVS_Put(kvs, key, text + 1));
    OK(PMI_Barrier());
    OK(PMI_KVS_Get(kvs, key, value, value_max));
    EXPECT(strcmp(value, text + 1), 0);
    free(value);
    free(text);

    EXPECT(PMI_KVS_Put(kvs, "a b", "v"), PMI_ERR_INVALID_KEY);
    EXPECT(PMI_KVS_Put(kvs, "k", "a\nb"), PMI_ERR_INVALID_VAL);
    EXPECT(PMI_KVS_Put("another", "k", "v"), PMI_ERR_INVALID_ARG);
    EXPECT(PMI_KVS_Put(kvs, NULL, "v"), PMI_ERR_INVALID_ARG);
    EXPECT(strcmp(PMI_Last_error(), "key is NULL"), 0);
    EXPECT(PMI_Get_rank(NULL), PMI_ERR_INVALID_ARG);

    char exact[7] = "?";
    EXPECT(PMI_KVS_Get(kvs, "absent", exact, sizeof exact), PMI_FAIL);
    EXPECT(PMI_KVS_Get(kvs, "hello-0", exact, sizeof exact - 1), PMI_ERR_INVALID_LENGTH);
    EXPECT(exact[0], '?');
    OK(PMI_KVS_Get(kvs, "hello-0", exact, sizeof exact));
}

static void names_are_shared(void)
{
    char port[PMI_MAX_PORT_NAME];
    if (rank == 0)
        OK(PMI_Publish_name("ocean", "port#1"));
    OK(PMI_Barrier());
    OK(PMI_Lookup_name("ocean", port));
    EXPECT(strcmp(port, "port#1"), 0);
    OK(PMI_Barrier());
    if (rank == 0) {
        OK(PMI_Unpublish_name("ocean"));
        EXPECT(PMI_Lookup_name("ocean", port), PMI_FAIL);
    }
}

int main(void)
{
    int initialized, appnum, universe;
    EXPECT(PMI_Get_rank(&rank), PMI_ERR_INIT);
    start();
    OK(PMI_Initialized(&initialized));
    EXPECT(initialized, PMI_TRUE);
    OK(PMI_Get_appnum(&appnum));
    OK(PMI_Get_universe_size(&universe));
    EXPECT(universe == -1 || universe > 0, 1);

    greet("hello");
    OK(PMI_Barrier());
    for (int sender = 0; sender < size; sender++)
        expect_greeting("hello", sender);
    bad_arguments_get_their_codes();
    names_are_shared();

    OK(PMI_Finalize());
    OK(PMI_Initialized(&initialized));
    EXPECT(initialized, PMI_FALSE);
    printf("%d of %d, app %d\n", rank, size, appnum);
    return 0;
}
