//! The scripts of `muster batch`, with stand-ins for `sbatch` and `qsub`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use support::{Job, Outcome, Scratch, muster};

fn dry_run(scheduler: &str, words: &str) -> Outcome {
    let job = muster().args(["batch", "--dry-run", "--scheduler", scheduler]);
    job.args(words.split(' ')).run()
}

fn directives(scheduler: &str, words: &str) -> String {
    let outcome = dry_run(scheduler, words);
    let lines = outcome.assert_success().stdout.lines().skip(1);
    let lines = lines.take_while(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("\n")
}

/// `muster batch` with only this stand-in on `PATH`.
fn with_submitter(scratch: &Scratch, name: &str, body: &str) -> Job {
    scratch.script(
        format!("bin/{name}"),
        &format!("PATH=/usr/bin:/bin\n{body}"),
    );
    muster().arg("batch").env("PATH", scratch.join("bin"))
}

#[test]
fn each_option_becomes_the_schedulers_own_directive() {
    let words =
        "-N 2 -n 5 -c 4 -t 1h30m -p fast -A lab -J run -o out -e err --directive --more app";
    assert_eq!(
        directives("slurm", words).replace("#SBATCH ", ""),
        "--nodes=2\n--ntasks=5\n--cpus-per-task=4\n--job-name=run\n--time=01:30:00\n\
         --partition=fast\n--account=lab\n--output=out\n--error=err\n--more"
    );
    assert_eq!(
        directives("pbs", words).replace("#PBS ", ""),
        "-l select=1:ncpus=12:mpiprocs=3+1:ncpus=8:mpiprocs=2\n-l place=scatter\n-N run\n\
         -l walltime=01:30:00\n-q fast\n-A lab\n-o out\n-e err\n-V\n-S /bin/bash\n--more"
    );
}

#[test]
fn the_job_is_as_large_as_its_command_line() {
    for (words, select) in [
        ("app", "1:ncpus=1:mpiprocs=1\n#PBS -N app"),
        ("mpiexec -n 3 a : -n 2 b", "5:ncpus=1:mpiprocs=1\n#PBS -N a"),
        ("-N 3 -- -ppn 2 app", "3:ncpus=2:mpiprocs=2\n"),
        (
            "--tasks-per-node 4 mpirun -np 8 app",
            "2:ncpus=4:mpiprocs=4\n",
        ),
        ("--directive -lx -n2 app -ppn", "2:ncpus=1:mpiprocs=1\n"),
        (
            "mpiexec -n 4 --map-by slot:PE=3 app",
            "4:ncpus=3:mpiprocs=1\n",
        ),
        ("-n 2 -- -n 8 app", "2:ncpus=1:mpiprocs=1\n"),
    ] {
        dry_run("pbs", words).assert_stdout_contains(&format!("#PBS -l select={select}"));
    }
}

#[test]
fn a_command_and_its_directory_arrive_byte_for_byte() {
    let words: [&[u8]; 8] = [
        b"",
        b"two  words",
        b"it's \"$(touch made)\" `x` \\n *",
        b"\n#SBATCH --nodes=9\r\n#PBS -N x",
        b"\xff\xc3\xa9'\\a\x01f",
        b"~",
        b"a=~;#",
        b"{a,b}!",
    ];
    let scratch = Scratch::new();
    let directory = scratch.write("it's a\n$dir/show", "");
    let directory = directory.parent().unwrap();
    let sbatch = "cd \"${0%/*}/..\"; cat >script; bash script";
    let job = with_submitter(&scratch, "sbatch", sbatch).current_dir(directory);
    let job = job.args(["sh", "-c", "printf '<%s>' \"$(pwd)\" \"$@\"", "sh"]);
    let outcome = job.args(words.map(OsStr::from_bytes)).run();

    let all = [directory.as_os_str().as_bytes()].into_iter().chain(words);
    let expected: Vec<u8> = all.flat_map(|word| [b"<", word, b">"].concat()).collect();
    assert_eq!(outcome.assert_success().stdout_bytes, expected, "{outcome}");
    let script = scratch.read("script");
    assert!(script.is_ascii() && script.lines().count() == 5, "{script}");
}

#[test]
fn what_would_fail_or_mislead_later_is_refused_now() {
    for (scheduler, words, expected) in [
        ("slurm", "-J a\n#SBATCH app", "no line break"),
        ("slurm", "--directive a\rb app", "no line break"),
        ("slurm", "-o a\\b app", "Slurm drops a backslash"),
        ("pbs", "-J a'b app", "--name \"a'b\": PBS takes only"),
        (
            "pbs",
            "-o host:file app",
            "--output \"host:file\": PBS takes only",
        ),
        ("pbs", "--queue=-I app", "no - first"),
        ("slurm", "-t 10 app", "with its units"),
        ("slurm", "-N 0 app", "not a whole number"),
        ("slurm", "-N 4 -n 2 app", "2 tasks cannot use 4 nodes"),
        (
            "pbs",
            "-N 2 -n 5 --tasks-per-node 2 app",
            "5 tasks do not fit",
        ),
        ("slurm", "-- --bind-too core app", "bind-to"),
        ("slurm", "-N2 -ppn 4 app", "-ppn is not an option"),
        ("slurm", "-n 2 -env A B app", "-env is not an option"),
        ("slurm", "mpiexec -n 2 --pset x=0-9 app", "no rank 9"),
        ("slurm", "mpiexec", "no program to run"),
        ("slurm", "mpiexec --version", "no program to run"),
        ("slurm", "/opt/bin/mpirun app", "not by /opt/bin/mpirun"),
    ] {
        let outcome = dry_run(scheduler, words);
        outcome.assert_code(2).assert_stderr_contains(expected);
    }
}

#[test]
fn the_scheduler_is_found_on_the_path_and_has_the_last_word() {
    let scratch = Scratch::new();
    let qsub = || with_submitter(&scratch, "qsub", "grep -e -N; echo full >&2; exit 38").arg("a b");
    let outcome = qsub().run();
    outcome.assert_code(38).assert_stdout("#PBS -N a_b\n");
    outcome.assert_stderr("full\n");

    let outcome = qsub().env("SGE_ROOT", "/sge").run();
    outcome.assert_code(2).assert_stderr_contains("Grid Engine");
    let outcome = qsub().env("PATH", "/nonexistent").run();
    outcome
        .assert_code(2)
        .assert_stderr_contains("neither sbatch nor qsub");
}
