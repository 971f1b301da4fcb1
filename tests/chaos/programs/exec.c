/* The processor for exec mode: chaos-exec RECORDS WORKER JOB LENGTH-MS FAILS */
#include "work.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    const char *attempt = getenv("BULLPEN_ATTEMPT");
    if (argc != 6 || !attempt || !work_open(argv[1], argv[2]))
        return 2;
    struct run run = {
        .job = argv[3],
        .attempt = strtol(attempt, NULL, 10),
        .length_ms = strtol(argv[4], NULL, 10),
        .fails = strtol(argv[5], NULL, 10),
    };
    bool succeeded = work_do(&run);
    fputs(run.name, succeeded ? stdout : stderr);
    return !succeeded;
}
