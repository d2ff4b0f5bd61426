//! How the command line is read.

use support::{mpiexec, mpirun};

use crate::shell::{assert_message, assert_refused, host, ranks, with_flags};

#[test]
fn every_spelling_of_the_rank_count_works() {
    for flags in [
        "-n 3",
        "-np 3",
        "--np 3",
        "--np=3",
        "-c 3",
        "--n 3",
        "-n 1 -n 3",
        "-n 3 --",
    ] {
        let outcome = ranks(flags, "echo $PMI_RANK/$PMI_SIZE").run();
        outcome.assert_success().assert_lines(["0/3", "1/3", "2/3"]);
    }
}

#[test]
fn with_no_count_there_is_one_rank() {
    mpirun()
        .args(["echo", "hi"])
        .run()
        .assert_success()
        .assert_stdout("hi\n");
}

#[test]
fn a_mistake_is_refused_with_its_cause() {
    for (line, complaint) in [
        (
            "--bind-too core echo",
            "unknown flag --bind-too; did you mean --bind-to?",
        ),
        (
            "-hostfiel=x echo",
            "unknown flag -hostfiel; did you mean --hostfile?",
        ),
        (
            "--frobnicate echo",
            "unknown flag --frobnicate (--help lists",
        ),
        ("--ntasks 2 echo", "unknown flag --ntasks (--help lists"),
        ("-n4 echo", "did you mean -n?"),
        ("-NP 2 echo", "did you mean -np?"),
        ("–n 2 echo", "typographic dash"),
        ("-n abc echo", "-n: \"abc\" is not a whole number"),
        ("-n 0 echo", "-n: \"0\" is not a whole number from 1"),
        ("-n 99999999999 echo", "from 1 to 16777216"),
        ("-n", "-n needs N"),
        ("-genv A", "-genv needs NAME VALUE"),
        ("-genv =1 echo", "has no name"),
        ("-l=1 echo", "-l takes no value"),
        ("", "no program to run"),
        ("-n 2", "no program follows"),
        ("echo : -n 2", "no program follows"),
        ("echo : -l", "no program follows"),
        ("echo :", "no program follows"),
        (
            "--timeout soon echo",
            "--timeout: \"soon\" is not a number of seconds",
        ),
        ("--bind-to cores echo", "did you mean core?"),
        ("--map-by seq echo", "--map-by: \"seq\" is not one of"),
        ("--output tags echo", "did you mean tag?"),
        ("-prepend-pattern %z echo", "% must start"),
        ("-n 2 --stdin 2 echo", "there is no rank 2"),
        ("-arch vax echo", "not vax"),
        ("-soft 4:2 echo", "\"4:2\" is not"),
        ("-n 3 -soft 4,8 echo", "no size from 1 to 3"),
    ] {
        assert_refused(&with_flags(line).run(), complaint);
    }
}

#[test]
fn flags_after_the_program_are_the_programs() {
    let outcome = with_flags("-n 1 echo a -n 2 --help --").run();
    outcome.assert_success().assert_stdout("a -n 2 --help --\n");
}

#[test]
fn one_script_serves_every_mpi_even_as_root_with_too_few_cores() {
    let for_others = "--allow-run-as-root --oversubscribe --map-by :OVERSUBSCRIBE --bind-to none \
                      -launcher ssh -launcher-exec /no/such -iface eth9 --prefix /no/such \
                      --mca btl_tcp_if_include eth9 --report-state-on-timeout --rank-by slot";
    let count = std::thread::available_parallelism().unwrap().get() + 3;
    for flags in ["", for_others] {
        let outcome = with_flags(flags).ranks(count).arg("echo").run();
        outcome
            .assert_success()
            .assert_stdout(&"\n".repeat(count))
            .assert_stderr("");
    }
}

#[test]
fn the_parameters_of_open_mpis_library_reach_the_ranks() {
    let flags = "--mca pml ob1 -mca btl=self,sm --pmixmca ptl_base_verbose 1";
    let script = "echo $OMPI_MCA_pml $OMPI_MCA_btl $PMIX_MCA_ptl_base_verbose";
    let outcome = ranks(flags, script).run();
    outcome.assert_stdout("ob1 self,sm 1\n").assert_stderr("");
}

#[test]
fn the_parameters_of_open_mpis_launcher_are_ignored_with_one_notice() {
    let flags = "--mca plm ssh -mca routed direct";
    let notice = "ignoring --mca plm, --mca routed";
    assert_message(&ranks(flags, "").run(), 0, notice);
    ranks(&format!("-q {flags}"), "")
        .run()
        .assert_success()
        .assert_stderr("");
}

#[test]
fn soft_takes_the_largest_size_that_is_allowed() {
    for (flags, size) in [
        ("-n 7 -soft 1,2:16:2", 6),
        ("-n 7 -soft 12:1:-4", 4),
        ("-n 7 -soft 0:3", 3),
        ("-host localhost:5 -soft 2,4,8", 4),
    ] {
        ranks(flags, "echo")
            .run()
            .assert_success()
            .assert_stdout(&"\n".repeat(size));
    }
}

#[test]
fn the_universe_and_memory_kinds_reach_pmi() {
    let ask = "init; pmi get_universe_size; echo ${reply##*size=}; finalize";
    for (flags, size) in [
        ("", "-1\n"),
        ("-usize 9", "9\n"),
        ("-usize SYSTEM -host localhost:5 -n 1", "5\n"),
    ] {
        ranks(flags, ask).run().assert_success().assert_stdout(size);
    }
    let ask = "pmi get_my_kvsname
               pmi get kvsname=${reply##*kvsname=} key=PMI_mpi_memory_alloc_kinds
               echo ${reply##*value=}";
    let outcome = ranks("-memory-alloc-kinds system,mpi", ask).run();
    outcome.assert_success().assert_stdout("system,mpi\n");
}

#[test]
fn the_map_can_be_shown() {
    let host = host();
    with_flags("--display-map -n 2 /bin/true : /bin/echo")
        .run()
        .assert_success()
        .assert_stderr(&format!(
            "mpiexec: ranks 0-1 on {host} run /bin/true\nmpiexec: rank 2 on {host} runs /bin/echo\n"
        ));
}

#[test]
fn help_and_version_need_no_program() {
    let help = mpiexec().arg("--help").run();
    help.assert_success()
        .assert_stdout_contains("mpiexec -n 4 ./app");
    let version = mpiexec().arg("--version").run();
    version.assert_success().assert_stdout_contains("Muster");
}
