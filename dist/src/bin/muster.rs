fn main() -> std::process::ExitCode {
    muster_mpi::muster(std::env::args_os().skip(1).collect())
}
