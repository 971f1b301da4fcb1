#include "supervisor/pool/share.h"

struct queue *share_pick(struct share *shares, size_t count)
{
    struct share *richest = NULL;
    int64_t total = 0;
    for (struct share *s = shares; s < shares + count; s++) {
        if (s->weight == 0 && s->queue->out_of_touch)
            return NULL;
        if (!s->queue->has_work)
            continue;
        if (s->weight == 0)
            return s->queue;
        s->credit += s->weight;
        total += s->weight;
        if (!richest || s->credit > richest->credit)
            richest = s;
    }
    if (!richest)
        return NULL;
    richest->credit -= total;
    return richest->queue;
}

void share_out(struct share *shares, size_t count, size_t jobs)
{
    for (struct queue *q; jobs && (q = share_pick(shares, count));) {
        size_t turn = shares[0].weight == 0 ? jobs : 1;
        q->ops->claim(q, turn);
        jobs -= turn;
    }
}
