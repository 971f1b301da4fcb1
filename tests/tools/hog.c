/* Uses as much of a resource as it is told to, for the tests of limits. Its arguments are steps:
 *
 *   memory MB     fills private memory       shared MB    fills shared memory
 *   file MB       reads a file through mmap  cpu MS       spins for that much CPU time
 *   children N    forks, and they wait       threads N    starts threads that wait
 *   mark FILE     creates a file             await FILE   waits for one
 *   headless N    ends its main thread, and takes the other steps in a second; N is ignored
 *
 * It keeps what it takes until it exits, and no process of it lives longer than a minute. */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { LIFETIME_S = 60, LOOK_EVERY_MS = 20, PAGE = 4096, MEGABYTE = 1024 * 1024 };

static size_t number(const char *word)
{
    return strtoul(word, NULL, 10);
}

static void fill(size_t size, int sharing)
{
    volatile char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        err(1, "mmap");
    for (size_t i = 0; i < size; i += PAGE)
        bytes[i] = 1;
}

/* Not in /tmp, which may be a tmpfs, whose pages are shared memory. */
static void map_file(size_t size)
{
    char path[] = "/var/tmp/bullpen-hog-XXXXXX";
    int fd = mkstemp(path);
    if (fd < 0 || unlink(path) < 0 || ftruncate(fd, (off_t)size) < 0)
        err(1, "%s", path);
    volatile const char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        err(1, "mmap");
    for (size_t i = 0; i < size; i += PAGE)
        (void)bytes[i];
}

static void spin(size_t ms)
{
    clock_t end = clock() + (clock_t)ms * (CLOCKS_PER_SEC / 1000);
    while (clock() < end) {
    }
}

static void fork_children(size_t count)
{
    while (count--) {
        pid_t pid = fork();
        if (pid < 0)
            err(1, "fork");
        if (pid == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            sleep(LIFETIME_S);
            _exit(0);
        }
    }
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

static void start_threads(size_t count)
{
    for (pthread_t thread; count--;) {
        if (pthread_create(&thread, NULL, rest, NULL) != 0)
            errx(1, "cannot start a thread");
    }
}

static void mark(const char *path)
{
    if (close(creat(path, 0644)) < 0)
        errx(1, "cannot create %s", path);
}

static void await(const char *path)
{
    while (access(path, F_OK) < 0)
        poll(NULL, 0, LOOK_EVERY_MS);
}

static void take_step(const char *verb, const char *word)
{
    if (strcmp(verb, "memory") == 0)
        fill(number(word) * MEGABYTE, MAP_PRIVATE);
    else if (strcmp(verb, "shared") == 0)
        fill(number(word) * MEGABYTE, MAP_SHARED);
    else if (strcmp(verb, "file") == 0)
        map_file(number(word) * MEGABYTE);
    else if (strcmp(verb, "cpu") == 0)
        spin(number(word));
    else if (strcmp(verb, "children") == 0)
        fork_children(number(word));
    else if (strcmp(verb, "threads") == 0)
        start_threads(number(word));
    else if (strcmp(verb, "mark") == 0)
        mark(word);
    else if (strcmp(verb, "await") == 0)
        await(word);
    else
        errx(2, "unknown step: %s", verb);
}

static void *take_steps(void *words)
{
    for (char **word = words; *word; word += 2) {
        pthread_t second;
        if (strcmp(*word, "headless") != 0)
            take_step(word[0], word[1]);
        else if (pthread_create(&second, NULL, take_steps, word + 2) == 0)
            pthread_exit(NULL);
    }
    exit(0);
}

int main(int argc, char **argv)
{
    if (argc % 2 == 0)
        errx(2, "each step takes one argument");
    alarm(LIFETIME_S);
    take_steps(argv + 1);
}
