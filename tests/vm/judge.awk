# Reads Criterion's list of tests, then the VM's output, which ends in a TAP report. Prints a
# verdict for each test in `patterns` ("a/*|b/c"), and fails unless there are some and all passed.

BEGIN {
    gsub(/\*/, ".*", patterns)
}

FILENAME == ARGV[1] {
    if ($1 ~ /:$/)
        suite = substr($1, 1, length($1) - 1)
    else if ((suite "/" $2) ~ ("^(" patterns ")$"))
        wanted[++count] = suite "::" $2
    next
}

{
    sub(/\r$/, "")
}

/^TAP version/ {
    in_report = 1
}

!in_report {
    print
}

in_report && /^ok - / {
    verdict[$3] = /# SKIP/ ? "SKIPPED" : "passed"
    took[$3] = $4 ~ /^\(/ ? " " $4 : ""
}

in_report && /^not ok - / {
    verdict[$4] = "FAILED"
}

END {
    for (i = 1; i <= count; i++) {
        name = wanted[i]
        printf "%-8s %s%s\n", (name in verdict) ? verdict[name] : "MISSING", name, took[name]
        passed += verdict[name] == "passed"
    }
    printf "%d of %d passed\n", passed, count
    exit count == 0 || passed < count
}
