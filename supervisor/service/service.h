/* The supervisor's own life: start, quiet, drain, exit. */
#pragma once

#include "config/config.h"

/* Serves the pools until a stop is over. False if it could not start, or ended in failure. */
bool service_run(const struct config *config, struct error *err);
