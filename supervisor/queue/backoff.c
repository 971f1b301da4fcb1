#include "supervisor/queue/backoff.h"

#include "base/clock.h"

#define CENTURY_MS (36500 * DAY_MS)

int64_t backoff_bounded(int64_t delay_ms)
{
    return delay_ms < 0 ? 0 : delay_ms > CENTURY_MS ? CENTURY_MS : delay_ms;
}

int64_t backoff_delay_ms(const struct backoff *backoff, int64_t attempt, double chance)
{
    if (backoff->kind == BACKOFF_NONE)
        return 0;
    int64_t doublings = backoff->kind == BACKOFF_EXPONENTIAL ? attempt - 1 : 0;
    double full =
        (double)clock_doubled_ms(backoff_bounded(backoff->delay_ms), doublings, CENTURY_MS);
    return (int64_t)(full * (1 - backoff->jitter) + full * backoff->jitter * chance);
}

bool backoff_forbids_retry(const struct backoff *backoff, int64_t attempt)
{
    return backoff->delay_ms == -1 && (backoff->kind == BACKOFF_FIXED || attempt == 1);
}
