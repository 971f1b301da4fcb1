/* How a user learns what the sandbox refuses, and what to allow. */
#include "tests/e2e/harness/sandbox.h"

#define CHECK_RELEASE "bullpen check q --chdir $AWAY/release"

Scenario_as(AS_CALLER, sandbox_advice, check_lists_links_that_lead_out_and_what_would_allow_them)
{
    furnish(STANDARD,
            "mkdir -p release/a/b/c/d shared/log shared/deep shared/deeper; cd release\n"
            "ln -s ../shared/log log; ln -s a inward; ln -s /usr/bin/env system\n"
            "ln -s $AWAY/shared/deep a/b/c/fourth; ln -s $AWAY/shared/deeper a/b/c/d/fifth");
    const char *report = shell(CHECK_RELEASE " -- true");
    CHECK_HAS(report, away("release/log leads out"));
    CHECK_HAS(report, text("allow-write = %s\n", away("shared/log")));
    CHECK_HAS(report, away("release/a/b/c/fourth leads out"));
    CHECK_INT(occurrences(report, "leads out"), 2);

    const char *job = "--chdir $AWAY/release -- touch log/file";
    CHECK_HAS(try_failure(job), "Read-only file system");
    CHECK_LACKS(shell(CHECK_RELEASE " --allow-write $AWAY/shared -- true"), "leads out");
    try_result(text("--allow-write $AWAY/shared/log %s", job));
    CHECK(exists(away("shared/log/file")));
}

Scenario_as(AS_CALLER, sandbox_advice, a_failure_names_the_profile_and_the_settings_that_allow_more)
{
    FOR_EACH(profile, "standard", "strict") {
        furnish(profile, "");
        const char *reason = try_failure(text("--sandbox %s -- touch $AWAY/file", profile));
        CHECK_HAS(reason, away("file"));
        CHECK_HAS(reason, text("sandbox = %s", profile));
        CHECK_HAS(reason, "allow-write");
    }
    CHECK_HAS(try_failure(STRICT " -- false"), "allow-net");
    CHECK_TEXT(try_failure(OFF " -- false"), "exit status 1");
}

Scenario_as(AS_CALLER, sandbox_advice,
            standard_leaves_a_processors_own_words_unless_they_tell_of_a_refusal)
{
    const char *plain = "tell fail error '\"no such invoice\"'";
    struct process *p = serve_confined(STANDARD);
    CHECK_TEXT(failure_of(add_script(plain)), "no such invoice");
    CHECK_HAS(failure_of(add_script("tell fail error '\"EROFS: open out.pdf\"'")),
              "sandbox = standard");
    CHECK_INT(stop(p), 0);
    serve_confined(STRICT);
    CHECK_HAS(failure_of(add_script(plain)), "no such invoice (ran under sandbox = strict");
}
