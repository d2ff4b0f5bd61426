//! Builds the C libraries and headers that the commands embed.
//!
//! Cargo cannot make a package depend on another's C library, and a `cdylib` cannot export
//! aliases. So a nested Cargo builds each library as a static archive ([`archive`]), and `cc`
//! does the last link ([`link`]). The Fortran bindings are generated C ([`fortran`]), and so
//! are the adapters for other MPIs' programs ([`adapters`]).
//! The results go to `OUT_DIR`, where `src/payload.rs` reads them.

mod adapters;
mod archive;
mod fortran;
mod link;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::{env, fs, thread};

use link::Linker;
use muster_abi_adapter::Toolchain;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const PMI_HEADER: &str = "../pmi-client/c/pmi.h";
const PMI_EXPORTS: &str = "VERSION { { global: PMI_*; local: *; }; }\n";

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed={PMI_HEADER}");
    // Clippy has its own copy of this script, and `payload.rs` embeds nothing for it.
    if cfg!(clippy) {
        return ExitCode::SUCCESS;
    }
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<()> {
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Err("Muster runs on Linux only".into());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let optimized = env::var("PROFILE")? == "release";
    let linker = Linker::probe(&out, optimized)?;
    for argument in linker.flags_for_commands() {
        println!("cargo::rustc-link-arg-bins={argument}");
    }

    // The nested build leaves a core idle for much of its time.
    let cc = linker.cc().get_program().into();
    let (toolchain, place) = (Toolchain { cc, optimized }, out.clone());
    let adapters =
        thread::spawn(move || adapters::build(&toolchain, &place).map_err(|it| it.to_string()));

    let mut fingerprint = DefaultHasher::new();
    let mpi_exports = muster_abi_table::version_script();
    for (package, soname, exports) in [
        ("muster-abi", "libmpi_abi.so.1", mpi_exports.as_str()),
        ("muster-pmi-c", "libpmi.so.0", PMI_EXPORTS),
    ] {
        let archive = archive::build(package, &out, optimized)?;
        let library = linker.shared_library(&archive, soname, exports)?;
        fs::read(library)?.hash(&mut fingerprint);
    }
    fs::read(fortran::library(&linker, &out, optimized)?)?.hash(&mut fingerprint);
    fs::read(linker.freestanding_library("guide/guide.c", "guide.so")?)?.hash(&mut fingerprint);
    let modules = muster_abi_fortran::modules();
    fs::write(out.join("modules-id"), fortran::digest(&modules))?;
    for (name, text) in [
        ("mpif.h", muster_abi_fortran::include_file()),
        ("modules.F90", modules),
        ("mpi.h", muster_abi_table::header()),
        ("pmi.h", fs::read_to_string(PMI_HEADER)?),
    ] {
        text.hash(&mut fingerprint);
        fs::write(out.join(name), text)?;
    }
    (adapters.join().expect("it reports its errors")?).hash(&mut fingerprint);
    let id = format!(
        "{}-{:016x}",
        env!("CARGO_PKG_VERSION"),
        fingerprint.finish()
    );
    Ok(fs::write(out.join("build-id"), id)?)
}

/// Runs a tool whose messages go to this script's standard error.
fn run(command: &mut Command) -> Result<()> {
    let status = command.stdout(std::io::stderr()).status();
    match status {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{:?} failed ({status})", command.get_program()).into()),
        Err(error) => Err(format!("cannot run {:?}: {error}", command.get_program()).into()),
    }
}
