/* Prints BYTES in lines of 100, for the launcher to forward. It calls no MPI function.
 *
 * A line is this process's id and the line's number, 5 times over, so a torn or lost one shows. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIELD = 20, LINE = 5 * FIELD };

int main(int argc, char **argv)
{
    long lines = argc == 4 ? atol(argv[2]) / LINE : 0;
    char field[FIELD + 1], line[LINE];
    snprintf(field, sizeof field, "%09u:%09d ", (unsigned)getpid() % 1000000000, 0);
    for (long number = 0; number < lines; number++) {
        for (int start = 0; start < LINE; start += FIELD)
            memcpy(line + start, field, FIELD);
        line[LINE - 1] = '\n';
        fwrite(line, 1, LINE, stdout);
        /* Quicker than printf, which would take longer than the forwarding. */
        for (char *digit = &field[FIELD - 2]; ++*digit > '9'; digit--)
            *digit = '0';
    }
    return lines == 0 || fflush(stdout) != 0;
}
