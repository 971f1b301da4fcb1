/* The warden's own folder, which holds one folder for the running processor. */
#pragma once

#include <stdbool.h>

/* Makes the folder, or empties it if a killed warden left it. These set errno on failure. */
bool scratch_open(const char *path);
bool scratch_make(const char *name);
/* Removes it, whatever it holds. No process may be using it. */
void scratch_remove(const char *name);
void scratch_close(void);
