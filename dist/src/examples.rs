//! The examples of `--help` and of the man pages.

use clap::Command;

/// A command line, and what it does.
type Example = (&'static str, &'static str);

/// By the command's full name. Every command and subcommand has a row.
#[rustfmt::skip]
const EXAMPLES: &[(&str, &[Example])] = &[
    ("mpicc", &[
        ("mpicc -O2 app.c -o app", "compile and link"),
        ("mpicc -cc=clang -show app.c", "print the command that would run with Clang"),
    ]),
    ("mpicxx", &[("mpicxx -O2 app.cpp -o app", "compile and link C++")]),
    ("mpifort", &[
        ("mpifort -O2 app.f90 -o app", "compile and link"),
        ("mpifort -showme:compile", "print the flags that find the modules"),
    ]),
    ("beomap", &[
        ("beomap --np 8 --hostfile hosts", "where 8 ranks would run"),
        ("beomap --all-cpus --no-local --explain", "every CPU of the nodes, and their load"),
    ]),
    ("muster", &[
        ("muster run -n 4 ./app", "start a job"),
        ("muster ps", "list the jobs that run"),
        ("muster help bench latency", "describe a subcommand"),
    ]),
    ("muster run", &[
        ("muster run -n 4 ./app input.dat", "four ranks"),
        ("muster run -hosts a:4,b:4 ./app", "four ranks on each of two hosts"),
    ]),
    ("muster ps", &[
        ("muster ps", "all your jobs"),
        ("muster ps --json 4711", "one job, for a script"),
    ]),
    ("muster kill", &[
        ("muster kill 4711", "end a job"),
        ("muster kill -s USR1 4711:2", "signal its rank 2"),
    ]),
    ("muster batch", &[
        ("muster batch -N 4 --tasks-per-node 32 -t 2h ./app", "128 ranks for two hours"),
        ("muster batch --scheduler pbs --dry-run -n 8 ./app", "print the script"),
    ]),
    ("muster install", &[("muster install --prefix /opt/muster", "write a tree, or upgrade it")]),
    ("muster info", &[("MUSTER_TIMEOUT=60 muster info", "see that a variable takes effect")]),
    ("muster at", &[
        ("muster at --np 8 -- ./app input.dat", "as soon as 8 CPUs are idle"),
        ("muster at 18:00 -- mpiexec -n 16 ./app", "not before the evening"),
        ("NP=32 muster at now + 2 hours -- ./nightly.sh", "a script that needs 32 CPUs"),
    ]),
    ("muster queue", &[
        ("muster queue", "list the jobs"),
        ("muster queue output -f 7", "follow the output of job 7"),
    ]),
    ("muster queue list", &[("muster queue list --json", "all jobs, for a script")]),
    ("muster queue show", &[("muster queue show 7", "what became of job 7")]),
    ("muster queue output", &[("muster queue output --follow 7", "its output, as it comes")]),
    ("muster queue wait", &[("muster queue wait 7 8", "return when both have ended")]),
    ("muster queue cancel", &[
        ("muster queue cancel 7", "one job"),
        ("muster queue cancel --all", "all that have not ended"),
    ]),
    ("muster queue remove", &[("muster queue remove --ended", "tidy up")]),
    ("muster queue serve", &[("muster queue serve", "take up the waiting jobs after a restart")]),
    ("muster abi", &[
        ("muster abi inspect /opt/mpich/bin/mpicc", "describe an MPI"),
        ("muster abi adapt openmpi /opt/mpich/bin/mpicc", "run Open MPI's programs on it"),
    ]),
    ("muster abi inspect", &[
        ("muster abi inspect /opt/mpich/bin/mpicc -o site.toml", "describe an MPI in a file"),
    ]),
    ("muster abi adapt", &[
        ("muster abi adapt site.toml standard -o adapter", "run that MPI's programs on Muster"),
    ]),
    ("muster bench", &[
        ("muster bench latency", "two ranks on this machine"),
        ("muster bench bandwidth --hosts a,b", "between two hosts"),
    ]),
    ("muster bench latency", &[
        ("muster bench latency --sizes 8:64K -- --bind-to core", "pinned ranks, small messages"),
        ("muster bench latency --use-mpi /opt/openmpi/bin/mpicc", "another MPI"),
    ]),
    ("muster bench bandwidth", &[
        ("muster bench bandwidth --hosts a,b --svg bandwidth.svg", "between two hosts, with a plot"),
    ]),
    ("muster bench collectives", &[
        ("muster bench collectives -n 256 --operations allreduce", "inside a batch job"),
    ]),
    ("muster bench spmv", &[
        ("muster bench spmv --nodes 4 --ppn 8", "32 ranks on simulated nodes"),
        ("muster bench spmv --matrix a.mtx --hostfile hosts", "your matrix on your cluster"),
    ]),
    ("muster bench spgemm", &[
        ("muster bench spgemm --problem anisotropic --size 500", "diffusion on a square"),
    ]),
    ("muster bench compression", &[
        ("muster bench compression", "a smooth field, between simulated nodes"),
        ("muster bench compression --input p.npy --tolerance 1e-4", "recommend a codec for your data"),
    ]),
    ("muster bench sessions", &[
        ("muster bench sessions --nodes 1,8 --ppn 2", "start-up on one node and on eight"),
    ]),
];

pub(crate) fn of(name: &str) -> &'static [Example] {
    let row = EXAMPLES.iter().find(|(command, _)| *command == name);
    row.map_or(&[], |(_, examples)| examples)
}

/// The last section of a command's `--help`, in lines that can be pasted into a shell.
pub(crate) fn examples_for_help(name: &str) -> String {
    let entry = |(line, purpose): &Example| format!("  # {purpose}\n  {line}\n");
    format!(
        "Examples:\n{}",
        String::from_iter(of(name).iter().map(entry))
    )
}

/// Ends the help of a command, and that of its subcommands, with their examples.
pub(crate) fn with_examples(command: Command) -> Command {
    add_examples("", command)
}

fn add_examples(above: &str, command: Command) -> Command {
    let name = format!("{above}{}", command.get_name());
    let details = command.get_after_help().map(|it| format!("{it}\n\n"));
    let text = details.unwrap_or_default() + &examples_for_help(&name);
    let above = name + " ";
    (command.after_help(text)).mut_subcommands(|below| add_examples(&above, below))
}
