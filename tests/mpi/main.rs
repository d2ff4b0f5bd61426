//! The C interface, a module per chapter of the standard. The programs are in `programs/`.

mod checking;
mod collective;
mod comm;
mod compression;
mod datatype;
mod dynamic;
mod errhandler;
mod extensions;
mod file;
mod info;
mod interface;
mod large_counts;
mod node_aware;
mod older_names;
mod p2p;
mod partitioned;
mod session;
mod threads;
mod tool;
mod topology;
mod transport;

/// Runs a program of `programs/` on simulated nodes, such as `a:2,b`, with a rank in each slot.
#[track_caller]
fn assert_passes_on_hosts(name: &str, hosts: &str, ranks: usize) {
    let executable = support::program(&format!("tests/mpi/programs/{name}.c"));
    let job = support::mpiexec().args(["--launcher", "fork", "-hosts", hosts]);
    job.ranks(ranks).arg(executable).run().assert_success();
}
mod window;
