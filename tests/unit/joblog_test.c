#include "supervisor/pool/joblog.h"

#include <criterion/criterion.h>

static void note_line(void *seen, struct slice line)
{
    buf_printf(seen, "%.*s|", SHOW(line));
}

static void log_numbers(struct joblog *log, int count)
{
    for (int i = 0; i < count; i++) {
        char digits[INT_TEXT_SIZE];
        joblog_add(log, slice_of_int(1000 + i, digits));
    }
}

Test(joblog, one_that_fits_exactly_is_kept_whole)
{
    scoped_buf seen = { 0 };
    struct joblog log = { 20, note_line, .context = &seen };
    log_numbers(&log, 4);
    cr_expect_str_eq(buf_str(&seen), "1000|1001|");
    joblog_close(&log);
    cr_expect_str_eq(buf_str(&seen), "1000|1001|1002|1003|");
}

Test(joblog, a_long_one_keeps_its_head_and_tail_in_bounded_memory)
{
    scoped_buf seen = { 0 };
    struct joblog log = { 20, note_line, .context = &seen };
    log_numbers(&log, 9000);
    cr_expect_lt(log.tail.len, 100);
    joblog_close(&log);
    cr_expect_str_eq(buf_str(&seen),
                     "1000|1001|[44980 bytes omitted: the log is over max-log]|9998|9999|");
}

Test(joblog, a_limit_of_zero_stores_nothing)
{
    scoped_buf seen = { 0 };
    struct joblog log = { 0, note_line, .context = &seen };
    log_numbers(&log, 3);
    joblog_close(&log);
    cr_expect_eq(seen.len, 0);
}
