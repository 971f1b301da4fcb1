/* The warden's own folder, which holds one folder for the running processor. */
#pragma once

#include <stdbool.h>

/* Makes the folder, or empties it if a killed warden left it. These set errno on failure. */
bool scratch_open(const char *path);
bool scratch_make(const char *name);
/* Removes it, whatever it holds. No process may be using it. If *hurry is or becomes true, what
 * would take long is left for scratch_close. */
void scratch_remove(const char *name, const _Atomic bool *hurry);
void scratch_close(void);
