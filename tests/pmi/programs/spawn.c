/* Spawns two copies of itself, which print what they were given. Says so if that is refused. */
#include "expect.h"

int main(int argc, char **argv)
{
    int spawned, errors[2] = {9, 9};
    OK(PMI_Init(&spawned));
    if (spawned) {
        char value[64];
        OK(PMI_KVS_Get_my_name(kvs, sizeof kvs));
        OK(PMI_KVS_Get(kvs, "parent", value, sizeof value));
        printf("%s of %s\n", argc > 1 ? argv[1] : "nobody", value);
    } else {
        const char *commands[] = {argv[0], argv[0]};
        const char *first[] = {"first child", NULL}, *second[] = {"second child", NULL};
        const char **argvs[] = {first, second};
        int counts[] = {1, 1};
        PMI_keyval_t preput = {"parent", "zero"};
        int code = PMI_Spawn_multiple(2, commands, argvs, counts, NULL, NULL, 1, &preput, errors);
        EXPECT(errors[0], code);
        EXPECT(errors[1], code);
        if (code != PMI_SUCCESS)
            puts(PMI_Last_error());
    }
    OK(PMI_Finalize());
    return 0;
}
