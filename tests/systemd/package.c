/* Installs as a user makes them, in a machine that has no checkout. */
#include "tests/systemd/machine.h"

enum { BUILD_PATIENCE_MS = 15 * 60 * 1000 };

#define PACKAGE "'" BUILD_DIR "'/deb/bullpen_*.deb"
#define PROFILE "/etc/apparmor.d/bullpen"

static void require_package(void)
{
    require_long_run();
    require(run("cp " PACKAGE " first.deb").status == 0,
            "a package: contrib/make-deb " BUILD_DIR "/deb");
}

static void install_package(void)
{
    require_package();
    machine_boot();
    inside("dpkg --install first.deb");
}

/* The same files as a later version. */
static void make_second_package(void)
{
    shell("dpkg-deb --raw-extract first.deb second && "
          "sed -i '/^Version:/s/$/.1/' second/DEBIAN/control && dpkg-deb -Znone --build second");
}

/* A BullMQ processor file under the unit, and an executable on a Redis of bullpen's own. */
static void check_jobs_run(void)
{
    CHECK(!exists(machine_path(SOURCE_DIR "/CMakeLists.txt")));
    write_file("double.js", "module.exports = async job => job.data.n * 2;");
    write_file(machine_path("/etc/bullpen/app.conf"),
               "[pool q]\nredis = unix:///srv/test/redis.sock\nconcurrency = 1\n"
               "runner = node\ncommand = /srv/test/double.js\n");
    inside("systemctl enable --now " UNIT);
    CHECK_TEXT(result_of(add_job("", "{\"n\":21}", "{}")), "42");

    CHECK_TEXT(inside("export BULLPEN_REDIS=embedded:/tmp/data; "
                      "bullpen run shout -- tr a-z A-Z & "
                      "bullpen add shout --data '\"hello\"' --wait && kill $! && wait $!"),
               "\"HELLO\"\n");
}

Scenario(package, lintian_finds_no_error)
{
    require_package();
    struct process *lintian = start("lintian --fail-on error first.deb >&2");
    AWAIT_WITHIN(BUILD_PATIENCE_MS, has_ended(lintian));
    CHECK_INT(lintian->status, 0);
}

Machine_scenario(package, jobs_run_from_the_package_alone)
{
    install_package();
    check_jobs_run();
    inside("cd /usr/share && ls man/man1/bullpen-run.1.gz man/man5/bullpen.conf.5.gz "
           "bash-completion/completions/bullpen fish/vendor_completions.d/bullpen.fish "
           "zsh/vendor-completions/_bullpen doc/bullpen/docs/deploy.md");
}

Machine_scenario(package, jobs_run_from_an_install_of_a_clone_that_is_gone)
{
    require_long_run();
    require(exists(SOURCE_DIR "/.git"), "a git checkout");
    machine_boot();
    struct process *build =
        start("sh -ec 'git clone --quiet \"file://$0\" clone; cd clone; "
              "cmake -B build -DBUILD_TESTING=OFF; cmake --build build -j2; "
              "DESTDIR=../staged cmake --install build; cd ..; rm -rf clone' '" SOURCE_DIR "'");
    AWAIT_WITHIN(BUILD_PATIENCE_MS, has_ended(build));
    CHECK_INT(build->status, 0);
    install_staged();
    check_jobs_run();
}

Machine_scenario(package, the_deployment_guide_works_as_written)
{
    install_package();
    start_inside("exec redis-server --bind 127.0.0.1 --save '' --dir /tmp");
    AWAIT(run_inside("redis-cli ping").status == 0);
    shell("sed -n '/^```sh/,/^```$/{/^```/!p}' '" SOURCE_DIR "/docs/deploy.md' >guide");
    const char *said = inside("cd /root && sh -e /srv/test/guide");
    CHECK_HAS(said, "\"HELLO\"");
    CHECK_LACKS(said, "missing");
    CHECK_HAS(said, "\"release 1 got 7\"");
    CHECK_HAS(said, "\"release 2 got 7\"");

    /* Its last step again, with a second supervisor and a release to change to. */
    inside("cp /etc/bullpen/app.conf /etc/bullpen/other.conf && systemctl start bullpen@other && "
           "ln -sfn releases/1 /srv/app/current && bullpen rollout reports");
    const char *ask = "bullpen add reports --data 7 --wait";
    inside("bullpen ctl quiet " CONTROL);
    CHECK_TEXT(inside(ask), "\"release 1 got 7\"\n");
    inside("bullpen ctl resume " CONTROL " && systemctl stop bullpen@other");
    CHECK_TEXT(inside(ask), "\"release 1 got 7\"\n");
}

Machine_scenario(package, an_upgrade_hurts_no_running_job)
{
    install_package();
    make_second_package();
    configure("");
    inside("systemctl start " UNIT);
    const char *invocation = property("InvocationID");
    int old = main_pid(), id = start_long_job();

    inside("dpkg --install second.deb");
    CHECK(main_pid() != old);
    inside(text("test /proc/%d/exe -ef /usr/bin/bullpen", main_pid()));
    CHECK_TEXT(result_of(add_script("finish 2")), "2");
    finish_long_job(id);
    AWAIT(!is_alive(old));
    CHECK_TEXT(property("InvocationID"), invocation);
}

Machine_scenario(package, an_upgrade_replaces_a_runner_under_its_running_job)
{
    install_package();
    make_second_package();
    write_file("slow.py", "import os, time\n"
                          "def run(job):\n"
                          "    print(f'<{job.id}>', file=open('runs', 'a'), flush=True)\n"
                          "    while not os.path.exists('go'):\n"
                          "        time.sleep(0.01)\n"
                          "    return 1\n");
    configure("");
    write_file(machine_path("/etc/bullpen/app.conf"),
               "[pool q]\nredis = unix:///srv/test/redis.sock\nrunner = python\nsandbox = strict\n"
               "chdir = /srv/test\nallow-write = /srv/test\ncommand = slow:run\nconcurrency = 2\n");
    inside("systemctl start " UNIT);
    int old = main_pid(), id = start_long_job();

    inside("dpkg --install second.deb");
    CHECK(main_pid() != old);
    int later = start_long_job();
    finish_long_job(id);
    CHECK_TEXT(result_of(later), "1");
}

Machine_scenario(package, an_instance_that_cannot_upgrade_goes_on_and_dpkg_says_so)
{
    install_package();
    make_second_package();
    configure("");
    inside("systemctl start " UNIT);
    int old = main_pid(), id = start_long_job();

    configure("concurency = 2");
    CHECK_HAS(inside("dpkg --install second.deb 2>&1"), UNIT " still runs the old version");
    CHECK_INT(main_pid(), old);
    CHECK_TEXT(result_of(add_script("finish 2")), "2");
    finish_long_job(id);
}

Machine_scenario(package, removing_it_drains_the_instances)
{
    install_package();
    configure("");
    inside("systemctl start " UNIT);
    int id = start_long_job();
    struct process *removing = start_inside("dpkg --purge bullpen");
    AWAIT(property_is("ActiveState", "deactivating"));
    finish_long_job(id);
    CHECK_INT(exit_status(removing), 0);
    CHECK_TEXT(property("LoadState"), "not-found");
}

Machine_scenario(package, the_profile_is_in_place_only_while_apparmor_can_read_it)
{
    install_package();
    CHECK(!exists(machine_path(PROFILE)));

    shell("mkdir -p four/DEBIAN four/etc/apparmor.d/abi && touch four/etc/apparmor.d/abi/4.0");
    write_file("four/DEBIAN/control", "Package: four\nVersion: 4\nArchitecture: all\n"
                                      "Maintainer: none\nDescription: stands for AppArmor 4\n");
    inside("dpkg-deb -Znone --build four && dpkg --install four.deb");
    CHECK_HAS(inside("cat " PROFILE), "userns,");
    inside("dpkg --remove bullpen");
    CHECK(!exists(machine_path(PROFILE)));
}
