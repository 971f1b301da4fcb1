#include "supervisor/service/metrics/mhd.h"

#include <dlfcn.h>

struct microhttpd mhd;

bool mhd_load(struct error *err)
{
    void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
    bool is_whole = library != NULL;
#define X(name) is_whole = is_whole && (mhd.name = dlsym(library, "MHD_" #name));
    MICROHTTPD_FUNCTIONS(X)
#undef X
    return is_whole ||
           fail(err, "%s; install libmicrohttpd (on Debian, libmicrohttpd12)", dlerror());
}
