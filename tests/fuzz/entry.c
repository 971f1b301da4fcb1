/* What libFuzzer calls. It leaves flags with two dashes alone, so --target=NAME is ours. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static fuzz_fn *target;

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    for (int i = 1; i < *argc; i++) {
        struct slice flag = slice_of((*argv)[i]);
        if (slice_skip(&flag, "--target="))
            target = fuzz_find(flag.ptr);
    }
    if (!target) {
        fputs("Give --target=NAME, with a name from tests/fuzz/seeds.\n", stderr);
        exit(2);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target((struct slice){ (const char *)data, size });
    return 0;
}
