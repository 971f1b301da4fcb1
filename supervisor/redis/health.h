/* What in a server's own settings could lose jobs. */
#pragma once

#include "supervisor/redis/client.h"

/* Each asks the server that the client is aimed at, and puts what it finds into words. False if
 * there is a risk, or the server does not tell. */
bool health_of_eviction(struct client *c, struct buf *words);
bool health_of_persistence(struct client *c, struct buf *words);
