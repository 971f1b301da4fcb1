#include "base/fd.h"
#include "tests/fuzz/fuzz.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <libgen.h>

Test(fuzz, every_seed_passes_its_target)
{
    glob_t seeds;
    cr_assert_eq(glob(SEEDS_DIR "/*/*", 0, NULL, &seeds), 0);
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        scoped_buf contents = { 0 };
        struct error err;
        cr_assert(fd_read_file(seeds.gl_pathv[i], 1 << 20, &contents, &err), "%s", err.text);
        const char *name = basename(dirname(seeds.gl_pathv[i]));
        fuzz_fn *target = fuzz_find(name);
        cr_assert(target, "no target is called %s", name);
        scoped_isolated input = fuzz_isolate(buf_slice(&contents));
        target(input);
    }
    globfree(&seeds);
}
