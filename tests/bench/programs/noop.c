/* A pool-mode processor that does nothing, to show what the supervisor and Redis cost alone. */
#include <stdio.h>

int main(void)
{
    FILE *in = fdopen(3, "r"), *out = fdopen(4, "w");
    if (!in || !out)
        return 1;
    setlinebuf(out);
    fputs("{\"type\":\"ready\"}\n", out);
    for (int byte; (byte = getc_unlocked(in)) != EOF;) {
        if (byte == '\n')
            fputs("{\"type\":\"done\"}\n", out);
    }
    return 0;
}
