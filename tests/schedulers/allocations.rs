//! The map that `mpiexec` makes of each scheduler's variables.

use support::{Outcome, Scratch, mpiexec};

/// `variables` are `NAME=VALUE;...`, in which `FILE` names a file that holds `file`.
fn dry_run(flags: &str, variables: &str, file: &str) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("FILE", file);
    let variables = variables.split(';').filter_map(|pair| pair.split_once('='));
    let job = mpiexec().with(|command| command.envs(variables));
    let job = job
        .args(flags.split_whitespace())
        .args(["--dry-run", "app"]);
    job.current_dir(scratch.path()).run()
}

const SLURM: &str = "SLURM_JOB_NODELIST=n[09-10],gpu;SLURM_TASKS_PER_NODE=2(x2),1";

#[test]
fn every_scheduler_gives_its_slots_in_its_order() {
    let expected = "ranks 0-1 on n09 run app\nranks 2-3 on n10 run app\nrank 4 on gpu runs app\n";
    let slot_lines = "n09\nn09\nn10\nn10\ngpu\n";
    let queue_lines = "n09 2 all.q@n09 UNDEFINED\nn10 1 a.q@n10 0,0\nn10 1 b.q@n10 <NULL>\ngpu 1\n";
    for (variables, file) in [
        (
            &*format!("{SLURM};SLURM_JOB_NUM_NODES=3;SLURM_NNODES=1"),
            "",
        ),
        (
            "SLURM_NODELIST=n09,n10,gpu;SLURM_JOB_CPUS_PER_NODE=2,2,1",
            "",
        ),
        // Slurm's PBS wrappers set both.
        (&format!("{SLURM};PBS_NODEFILE=FILE"), "other\n"),
        ("SLURM_JOB_NODELIST=;PBS_NODEFILE=FILE", slot_lines),
        ("LSB_MCPU_HOSTS=n09 2 n10 2 gpu 1 ", ""),
        ("LSB_DJOB_HOSTFILE=FILE", slot_lines),
        ("LSB_HOSTS=n09 n09 n10 n10 gpu", ""),
        ("PE_HOSTFILE=FILE", queue_lines),
    ] {
        let outcome = dry_run("", variables, file);
        outcome.assert_success().assert_stdout(expected);
    }
}

#[test]
fn flags_place_ranks_inside_the_allocation() {
    for (flags, expected) in [
        ("-n 1", "rank 0 on n09 runs app\n"),
        (
            "-n 2 -ppn 1",
            "rank 0 on n09 runs app\nrank 1 on n10 runs app\n",
        ),
        ("-host GPU.lab:2", "ranks 0-1 on gpu run app\n"),
        ("-host elsewhere", "rank 0 on elsewhere runs app\n"),
    ] {
        dry_run(flags, SLURM, "").assert_stdout(expected);
    }
    let on_first_node = format!("{SLURM};SLURMD_NODENAME=n09");
    dry_run("-nolocal -n 1", &on_first_node, "").assert_stdout("rank 0 on n10 runs app\n");
}

#[test]
fn a_step_on_some_of_the_nodes_keeps_to_them() {
    let step = "SLURM_JOB_NODELIST=n[1-3];SLURM_STEP_NODELIST=n2;SLURM_TASKS_PER_NODE=2";
    dry_run("", step, "").assert_stdout("ranks 0-1 on n2 run app\n");
    // The shell of salloc is a step too, but with the job's counts.
    let shell = format!("{SLURM};SLURM_STEP_NODELIST=n09");
    dry_run("", &shell, "").assert_stdout_contains("rank 4 on gpu");
}

#[test]
fn an_allocation_that_makes_no_sense_is_named_and_can_be_ignored() {
    let tasks = |counts| format!("SLURM_JOB_NODELIST=n[1-2];SLURM_TASKS_PER_NODE={counts}");
    for (variables, file, expected) in [
        (
            &*tasks("2(x3)"),
            "",
            "2 nodes, but SLURM_TASKS_PER_NODE (2(x3)) counts 3",
        ),
        (
            &tasks("1,1;SLURM_JOB_NUM_NODES=3"),
            "",
            "2 nodes, but SLURM_JOB_NUM_NODES is 3",
        ),
        (
            &tasks("2(x"),
            "",
            "SLURM_TASKS_PER_NODE: \"2(x\" is not a whole number",
        ),
        (&tasks(""), "", "SLURM_TASKS_PER_NODE is not set"),
        (
            "SLURM_NODELIST=n[1-",
            "",
            "SLURM_NODELIST: \"n[1-\" has a [ with no ]",
        ),
        ("PBS_NODEFILE=gone", "", "PBS_NODEFILE: cannot read gone"),
        (
            "PBS_NODEFILE=FILE",
            "",
            "PBS_NODEFILE: FILE:1: the file lists no host",
        ),
        ("LSB_MCPU_HOSTS=a 1 b", "", "LSB_MCPU_HOSTS is not pairs"),
        (
            "PE_HOSTFILE=FILE",
            "a 1\nb x q\n",
            "PE_HOSTFILE: FILE:2: slots of b",
        ),
    ] {
        let outcome = dry_run("", variables, file);
        outcome.assert_code(2).assert_stderr_contains(expected);
        dry_run("-host localhost", variables, file).assert_success();
    }
}
