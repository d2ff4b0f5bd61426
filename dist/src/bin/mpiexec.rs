fn main() -> std::process::ExitCode {
    muster_launcher::run(std::env::args_os().skip(1).collect())
}
