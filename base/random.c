#include "base/random.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

static uint64_t random_bits(void)
{
    uint64_t bits;
    while (getrandom(&bits, sizeof bits, 0) != sizeof bits) {
        if (errno != EINTR)
            abort(); /* lock tokens that can repeat would let a job run twice */
    }
    return bits;
}

void random_hex(char *text, size_t size)
{
    uint64_t bits = 0;
    for (size_t i = 0; i + 1 < size; i++, bits >>= 4) {
        if (i % 16 == 0)
            bits = random_bits();
        text[i] = "0123456789abcdef"[bits & 15];
    }
    text[size - 1] = '\0';
}

double random_fraction(void)
{
    return (double)(random_bits() >> 11) * 0x1p-53;
}
