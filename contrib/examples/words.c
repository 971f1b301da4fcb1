/* cc -shared -fPIC -o libwords.so contrib/examples/words.c
 * bullpen run words --runner c -- ./libwords.so */
#include <bullpen.h>

#include <ctype.h>
#include <stdio.h>

int bullpen_handle(struct bullpen_job *job)
{
    const char *text = bullpen_get(job, job->data, "text");
    if (!text)
        return bullpen_fail(job, bullpen_error(job));

    size_t words = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        words += !isspace(at[0]) && (!at[1] || isspace(at[1]));

    char result[40];
    snprintf(result, sizeof result, "{\"words\":%zu}", words);
    return bullpen_done(job, result);
}
