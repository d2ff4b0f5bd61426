//! The last link. Every rank loads the result, so the flags aim at load time and dirty memory.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::{Result, run};

/// Shrinks the relocations that the loader reads to a bitmap. Needs glibc 2.36 and binutils 2.38.
const PACK_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";

/// Copies the unwinder in, which saves loading `libgcc_s` at every start.
const STATIC_UNWINDER: &str = "-Wl,--push-state,--whole-archive,-lgcc_eh,--pop-state";

/// Keeps what a parallel debugger looks for in `mpiexec`, even if that is stripped.
const DEBUGGER_SYMBOLS: &str = "-Wl,--export-dynamic-symbol=MPIR_*";

const LIBRARY_FLAGS: &[&str] = &[
    "-shared",
    "-static-libgcc",
    "-Wl,-O1,--gc-sections,--as-needed,--hash-style=gnu,--build-id",
    "-Wl,-z,defs,-z,relro,-z,now,-z,noexecstack",
    // Exit handlers and thread-local destructors outlive a `dlclose`.
    "-Wl,-z,nodelete",
    // Not `-Bsymbolic`, which would part exported data from a program's copy of it.
    "-Wl,-Bsymbolic-functions",
];

/// What Rust's standard library may need; recent glibc has nearly all of it in `libc`.
const SYSTEM_LIBRARIES: &[&str] = &["-lpthread", "-ldl", "-lrt", "-lutil", "-lm"];

pub struct Linker {
    cc: OsString,
    out: PathBuf,
    optimized: bool,
    packs_relocations: bool,
}

impl Linker {
    pub fn probe(out: &Path, optimized: bool) -> Result<Self> {
        let mut linker = Self {
            cc: env::var_os("RUSTC_LINKER").unwrap_or("cc".into()),
            out: out.into(),
            optimized,
            packs_relocations: false,
        };
        fs::write(out.join("probe.c"), "int main(void) { return 0; }\n")?;
        linker.packs_relocations = linker.supports(PACK_RELOCATIONS);
        Ok(linker)
    }

    /// Whether a program links with this flag, and then loads.
    fn supports(&self, flag: &str) -> bool {
        let succeeds = |command: &mut Command| {
            let output = command.current_dir(&self.out).output();
            output.is_ok_and(|output| output.status.success())
        };
        let build = ["probe.c", "-o", "probe", "-Wl,--fatal-warnings", flag];
        succeeds(Command::new(&self.cc).args(build))
            && succeeds(&mut Command::new(self.out.join("probe")))
    }

    pub fn cc(&self) -> Command {
        Command::new(&self.cc)
    }

    /// The flags for `mpiexec` and the other commands.
    pub fn flags_for_commands(&self) -> impl Iterator<Item = &'static str> {
        [STATIC_UNWINDER, DEBUGGER_SYMBOLS]
            .into_iter()
            .filter(|flag| self.supports(flag))
    }

    /// Compiles a C file that needs no C library.
    pub fn freestanding_library(&self, source: &str, name: &str) -> Result<PathBuf> {
        println!("cargo::rerun-if-changed={source}");
        let library = self.out.join(name);
        let mut cc = self.cc();
        cc.args(["-shared", "-fPIC", "-O1", "-fvisibility=hidden"]);
        cc.args(["-ffreestanding", "-fno-stack-protector", "-nostdlib"]);
        cc.arg("-Wl,-z,defs,-z,noexecstack,-z,noseparate-code,--hash-style=gnu,--strip-all");
        run(cc.arg(source).arg("-o").arg(&library))?;
        Ok(library)
    }

    /// Links `archive` into the library `soname`. `exports` is a linker script.
    pub fn shared_library(&self, archive: &Path, soname: &str, exports: &str) -> Result<PathBuf> {
        let script = self.out.join(format!("{soname}.ld"));
        fs::write(&script, exports)?;
        let library = self.out.join(soname);
        let mut cc = Command::new(&self.cc);
        cc.args(LIBRARY_FLAGS).arg(format!("-Wl,-soname,{soname}"));
        cc.args(self.packs_relocations.then_some(PACK_RELOCATIONS));
        cc.args(self.optimized.then_some("-Wl,--strip-debug"));
        // The script's exports are the roots from which unused sections are dropped.
        cc.arg(script).arg("-Wl,--whole-archive").arg(archive);
        cc.arg("-Wl,--no-whole-archive").args(SYSTEM_LIBRARIES);
        run(cc.arg("-o").arg(&library))?;
        Ok(library)
    }
}
