/* Usage: without namespaces|landlock|seccomp COMMAND [ARGUMENT...]
 *
 * Runs a command as on a host that lacks that layer, by refusing its system calls as a container
 * or an older kernel does. */
#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#ifdef __s390__
enum { CLONE_FLAGS_AT = 1 };
#else
enum { CLONE_FLAGS_AT = 0 };
#endif

static bool refuse(scmp_filter_ctx filter, int call, unsigned errnum)
{
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(errnum), call, 0) == 0;
}

static bool refuse_if(scmp_filter_ctx filter, int call, unsigned errnum, struct scmp_arg_cmp test)
{
    return seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(errnum), call, 1, &test) == 0;
}

static bool take_away(scmp_filter_ctx filter, const char *layer)
{
    /* bullpen asks for a mount namespace along with any other. */
    if (strcmp(layer, "namespaces") == 0)
        return refuse(filter, SCMP_SYS(unshare), EPERM) &&
               refuse(filter, SCMP_SYS(clone3), ENOSYS) &&
               refuse_if(filter, SCMP_SYS(clone), EPERM,
                         SCMP_CMP(CLONE_FLAGS_AT, SCMP_CMP_MASKED_EQ, CLONE_NEWNS, CLONE_NEWNS));
    if (strcmp(layer, "landlock") == 0)
        return refuse(filter, SCMP_SYS(landlock_create_ruleset), ENOSYS);
    return strcmp(layer, "seccomp") == 0 && refuse(filter, SCMP_SYS(seccomp), ENOSYS) &&
           refuse_if(filter, SCMP_SYS(prctl), EINVAL, SCMP_CMP(0, SCMP_CMP_EQ, PR_SET_SECCOMP));
}

int main(int argc, char **argv)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    bool loaded = argc > 2 && filter && take_away(filter, argv[1]) && seccomp_load(filter) == 0;
    seccomp_release(filter);
    if (loaded)
        execvp(argv[2], argv + 2);
    perror("without");
    return 127;
}
