#include "sandbox/warden/landlock.h"

#include "base/fd.h"
#include "sandbox/kernel.h"
#include "sandbox/warden/trouble.h"

/* The kernel's numbers, as far as Debian 12's header lacks them. */
enum {
    FS_FIRST_ABI = (1 << 13) - 1,
    FS_REFER = 1 << 13,
    FS_TRUNCATE = 1 << 14,
    FS_IOCTL = 1 << 15,
    FS_CONNECT = 1 << 16,
    NET_BIND = 1 << 0,
    NET_CONNECT = 1 << 1,
    SCOPE_ABSTRACT_SOCKETS = 1 << 0,
    SCOPE_SIGNALS = 1 << 1,
    RULE_TYPE_PORT = 2,
};

enum {
    FS_READ =
        LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    FS_OF_FILES = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE |
                  LANDLOCK_ACCESS_FS_WRITE_FILE | FS_TRUNCATE | FS_IOCTL | FS_CONNECT,
};

struct handled {
    uint64_t files, network, scopes;
};

static struct handled handled_by(const struct terms *t)
{
    int abi = t->landlock_abi;
    struct handled h = { .files = FS_FIRST_ABI };
    h.files |= abi >= LANDLOCK_ABI_REFER ? FS_REFER : 0;
    h.files |= abi >= LANDLOCK_ABI_TRUNCATE ? FS_TRUNCATE : 0;
    h.files |= abi >= LANDLOCK_ABI_IOCTL ? FS_IOCTL : 0;
    h.files |= abi >= LANDLOCK_ABI_UNIX && t->strict ? FS_CONNECT : 0;
    if (abi >= LANDLOCK_ABI_PORTS && t->layers & LAYER_NETWORK)
        h.network = NET_BIND | NET_CONNECT;
    if (abi >= LANDLOCK_ABI_SCOPES)
        h.scopes = SCOPE_SIGNALS | (t->strict ? SCOPE_ABSTRACT_SOCKETS : 0);
    return h;
}

static uint64_t access_of(enum rule_kind kind)
{
    if (kind == RULE_WRITE)
        return ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK);
    if (kind == RULE_DEVICE)
        return FS_READ | FS_OF_FILES;
    return kind == RULE_LIST ? LANDLOCK_ACCESS_FS_READ_DIR : FS_READ;
}

static bool allow_path(int ruleset, int fd, uint64_t access)
{
    struct landlock_path_beneath_attr rule = { access, fd };
    return syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

static bool add_rules(int ruleset, struct handled h, const struct terms *t,
                      const struct grants *grants)
{
    GRANTS_FOREACH(g, grants) {
        uint64_t access =
            access_of(g->rule.kind) & (g->is_folder ? h.files : h.files & FS_OF_FILES);
        if (g->fd >= 0 && !allow_path(ruleset, g->fd, access))
            return trouble(STEP_LANDLOCK, g->rule.path);
    }
    for (size_t i = 0; h.network && i < t->port_count; i++) {
        uint64_t rule[] = { NET_CONNECT, t->ports[i] };
        if (syscall(SYS_landlock_add_rule, ruleset, RULE_TYPE_PORT, rule, 0) < 0)
            return trouble(STEP_LANDLOCK, NULL);
    }
    return true;
}

int landlock_prepare(const struct terms *terms, const struct grants *grants, int tmpdir)
{
    struct handled h = handled_by(terms);
    scoped_fd ruleset = (int)syscall(SYS_landlock_create_ruleset, &h, sizeof h, 0);
    if (ruleset < 0 || !allow_path(ruleset, tmpdir, access_of(RULE_WRITE) & h.files)) {
        trouble(STEP_LANDLOCK, NULL);
        return -1;
    }
    return add_rules(ruleset, h, terms, grants) ? take_fd(&ruleset) : -1;
}

bool landlock_enter(int ruleset)
{
    return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0 || trouble(STEP_LANDLOCK, NULL);
}
