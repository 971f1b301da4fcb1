#include "sandbox/warden/view.h"

#include "base/fd.h"
#include "base/path.h"
#include "sandbox/kernel.h"
#include "sandbox/warden/mask.h"
#include "sandbox/warden/trouble.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum reach { REACH_NONE, REACH_READ, REACH_WRITE };

struct site {
    struct grants *grants;
    int *trees; /* for each grant, the mounts to attach, or -1 */
    int home_tree;
    const char *home, *homes;
    enum reach root;
};

static enum reach reach_of(const struct grant *g)
{
    if (g->fd < 0 || g->rule.kind == RULE_LIST)
        return REACH_NONE;
    return g->rule.kind == RULE_WRITE ? REACH_WRITE : REACH_READ;
}

/* Each mount fewer is one more pair of folders between which files can be renamed. */
static bool is_implied(const struct grant *g, const struct grants *grants)
{
    GRANTS_FOREACH(other, grants) {
        bool is_same = reach_of(other) == reach_of(g) && !strcmp(other->rule.path, g->rule.path);
        if (is_same
                ? other < g
                : reach_of(other) >= reach_of(g) && path_is_within(g->rule.path, other->rule.path))
            return true;
    }
    return false;
}

/* First, while the mounts are as the host has them. */
static bool copy_trees(struct site *s)
{
    GRANTS_FOREACH(g, s->grants) {
        if (reach_of(g) == REACH_NONE || is_implied(g, s->grants))
            continue;
        if (strcmp(g->rule.path, "/") == 0) {
            s->root = reach_of(g);
            continue;
        }
        int tree = s->trees[g - s->grants->all] = kernel_copy_tree(g->fd, "");
        if (tree < 0 || (reach_of(g) == REACH_READ &&
                         kernel_restrict_mount(tree, "", AT_RECURSIVE, MOUNT_ATTR_RDONLY) < 0))
            return trouble(STEP_MOUNTS, g->rule.path);
    }
    return (s->home_tree = kernel_copy_tree(AT_FDCWD, s->home)) >= 0 ||
           trouble(STEP_MOUNTS, s->home);
}

static void make_parents(const char *path)
{
    scoped_buf folder = { 0 };
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        buf_set(&folder, (struct slice){ path, (size_t)(slash - path) });
        mkdir(buf_str(&folder), 0755);
    }
}

static bool make_place(const struct grant *g)
{
    enum rule_kind kind = g->rule.kind;
    bool is_workplace = kind == RULE_CHDIR || kind == RULE_START_IN;
    if (g->fd < 0 && !is_workplace && kind != RULE_LINK)
        return true;
    make_parents(g->rule.path);
    int result = kind == RULE_LINK              ? symlink(g[1].rule.path, g->rule.path)
                 : is_workplace || g->is_folder ? mkdir(g->rule.path, 0755)
                                                : mknod(g->rule.path, S_IFREG, 0);
    return result == 0 || errno == EEXIST || trouble(STEP_MOUNTS, g->rule.path);
}

/* A new root, with nothing in it but the places for mounts, and the links that lead to them. */
static bool make_bare_root(const struct site *s)
{
    if (mount("bullpen", s->home, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") < 0 ||
        chdir(s->home) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
        umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
        return trouble(STEP_MOUNTS, "/");
    make_parents(s->home);
    GRANTS_FOREACH(g, s->grants) {
        if (!make_place(g))
            return false;
    }
    return true;
}

static bool attach_trees(const struct site *s, enum reach reach)
{
    GRANTS_FOREACH(g, s->grants) {
        int tree = s->trees[g - s->grants->all];
        if (tree < 0 || reach_of(g) != reach)
            continue;
        scoped_fd place = path_open_real(g->rule.path);
        if (place < 0 || kernel_attach_tree(tree, place, "") < 0)
            return trouble(g->is_the_jobs ? STEP_JOB_PATH : STEP_MOUNTS, g->rule.path);
    }
    return true;
}

static bool hide_other_homes(const struct site *s)
{
    return (mount("bullpen", s->homes, "tmpfs", MS_NOSUID | MS_NODEV, "mode=711") == 0 &&
            mkdir(s->home, 0755) == 0 &&
            kernel_restrict_mount(AT_FDCWD, s->homes, 0, MOUNT_ATTR_RDONLY) == 0 &&
            kernel_attach_tree(s->home_tree, AT_FDCWD, s->home) == 0) ||
           trouble(STEP_MOUNTS, s->homes);
}

static bool furnish(const struct site *s, const struct masks *masks)
{
    if (s->root == REACH_NONE && !make_bare_root(s))
        return false;
    /* Landlock lets chmod and its like through, and before ABI 3 truncate. This does not. */
    if (s->root != REACH_WRITE &&
        kernel_restrict_mount(AT_FDCWD, "/", AT_RECURSIVE, MOUNT_ATTR_RDONLY) < 0)
        return trouble(STEP_MOUNTS, "/");
    if (!attach_trees(s, REACH_READ) || !attach_trees(s, REACH_WRITE) ||
        !masks_pin(masks, s->homes) || !hide_other_homes(s) || !masks_apply(masks))
        return false;
    /* In a bare root, these folders are not the host's. */
    GRANTS_FOREACH(g, s->grants) {
        if (g->rule.kind == RULE_LIST) {
            fd_close(&g->fd);
            g->fd = path_open_real(g->rule.path);
        }
    }
    return true;
}

/* A warden that is stuck inside could mend nothing. */
static void go_outside(const struct view *v)
{
    if (setns(v->outside, CLONE_NEWNS) < 0)
        abort();
}

static bool build_inside(struct view *v, const struct site *s, const struct masks *masks)
{
    if (unshare(CLONE_NEWNS) < 0)
        return trouble(STEP_MOUNTS, NULL);
    mode_t mask = umask(0);
    bool built = furnish(s, masks);
    umask(mask);
    if (built && ((v->inside = openat(v->self, "ns/mnt", O_RDONLY | O_CLOEXEC)) < 0 ||
                  (v->changes = openat(v->self, "mountinfo", O_RDONLY | O_CLOEXEC)) < 0))
        built = trouble(STEP_MOUNTS, NULL);
    go_outside(v);
    return built;
}

static void find_masks(struct masks *masks, const struct grants *grants, const char *home,
                       struct buf *homes)
{
    buf_set(homes, (struct slice){ home, (size_t)(strrchr(home, '/') - home) });
    masks_find(masks, grants, buf_str(homes));
}

bool view_build(struct view *v, struct grants *grants, const char *home)
{
    fd_close(&v->inside);
    fd_close(&v->changes);
    scoped_buf homes = { 0 };
    scoped_masks masks = { 0 };
    find_masks(&masks, grants, home, &homes);

    struct site s = { grants, mem_new(grants->count, sizeof(int)), -1, home, buf_str(&homes), 0 };
    for (size_t i = 0; i < grants->count; i++)
        s.trees[i] = -1;
    v->is_stale = !(copy_trees(&s) && build_inside(v, &s, &masks));
    for (size_t i = 0; i < grants->count; i++)
        fd_close(&s.trees[i]);
    fd_close(&s.home_tree);
    free(s.trees);
    return !v->is_stale;
}

bool view_remask(const struct view *v, const struct grants *grants, const char *home)
{
    scoped_buf homes = { 0 };
    scoped_masks masks = { 0 };
    find_masks(&masks, grants, home, &homes);
    if (masks.secrets.len == 0)
        return true;
    bool masked = view_enter(v) && masks_apply(&masks);
    go_outside(v);
    return masked;
}

bool view_open(struct view *v)
{
    struct statx before, after;
    if ((v->self = open("/proc/self", O_PATH | O_CLOEXEC)) < 0 ||
        (v->outside = openat(v->self, "ns/mnt", O_RDONLY | O_CLOEXEC)) < 0 ||
        statx(AT_FDCWD, "/", 0, STATX_MNT_ID, &before) < 0 || setns(v->outside, CLONE_NEWNS) < 0 ||
        statx(AT_FDCWD, "/", 0, STATX_MNT_ID, &after) < 0)
        return trouble(STEP_MOUNTS, NULL);
    errno = EXDEV;
    return before.stx_mnt_id == after.stx_mnt_id || trouble(STEP_MOUNTS, "in a chroot");
}

bool view_enter(const struct view *v)
{
    return setns(v->inside, CLONE_NEWNS) == 0 || trouble(STEP_MOUNTS, NULL);
}
