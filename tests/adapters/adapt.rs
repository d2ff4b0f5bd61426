//! `muster abi adapt`, and the adapters that a tree has ready.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use muster_abi_description::{Description, Status, Value, ready_made};
use support::{Job, Scratch, muster, process};

use crate::mpis::{
    MPICH_4, MPICH_5, MUSTER, OPEN_MPI_4, OPEN_MPI_5, QUICK_COMPILER, TIME_LIMIT, mpiexec, source,
};

crate::trials! {
    an_adapter_may_share_its_targets_soname: [OPEN_MPI_4, OPEN_MPI_5];
    a_new_mpi_needs_only_a_description: [];
    what_mpi_4_added_is_converted: [MPICH_5];
    ready_made_adapters_export_what_their_families_do: [];
    a_function_that_is_missing_is_named: [MPICH_4];
    bad_requests_are_refused_and_leave_nothing: [];
    a_command_that_is_killed_leaves_nothing: [];
}

fn adapt(scratch: &Scratch) -> Job {
    let job = muster().args(["abi", "adapt"]).time_limit(TIME_LIMIT);
    job.current_dir(scratch.path())
}

/// Debian's Open MPI also loads plug-ins, which ask for that soname and name its objects.
fn an_adapter_may_share_its_targets_soname() {
    let scratch = Scratch::new();
    let job = adapt(&scratch).env("MUSTER_CC", &*QUICK_COMPILER);
    let job = job.arg("openmpi").arg(OPEN_MPI_4.wrapper("mpicc"));
    job.args(["-o", "an adapter"]).run().assert_success();
    fs::rename(scratch.join("an adapter"), scratch.join("moved")).unwrap();

    let job = OPEN_MPI_4.with_modules(mpiexec());
    let job = job.args(["--use-mpi", "own"]).ranks(2);
    let job = job.args(["-env", "LD_PRELOAD"]);
    let job = job.arg(scratch.join("moved/libmpi.so.40"));
    let job = job.arg(OPEN_MPI_5.program("traps", &[])).arg("Open MPI v4");
    job.run().assert_success().assert_stdout("ok\n");
}

/// An ABI that no MPI has: it even moves the values on which all the real ones agree.
fn invented() -> Description {
    let mut abi = ready_made("mpich-5").unwrap();
    (abi.name, abi.fortran) = ("invented".into(), None);
    abi.library.sonames = vec!["libinvented.so.1".into()];
    abi.status = Status {
        size: 28,
        alignment: 4,
        source: 24,
        tag: 4,
        error: 12,
    };
    for (name, constant) in &mut abi.constants {
        let Value::Integer(value) = &mut constant.value else {
            continue;
        };
        match (name.as_str(), constant.meaning.as_str()) {
            ("MPI_UNDEFINED", _) => *value = -77,
            ("MPI_SUCCESS" | "MPI_ERR_LASTCODE" | "MPI_BOTTOM", _) => {}
            (_, "error" | "status[]" | "error[]" | "pointer") => *value += 200,
            (_, "rank" | "tag") => *value -= 1,
            (_, "file_mode") => *value <<= 3,
            (_, "comm" | "op" | "request") => *value = i64::from(*value as i32 ^ i32::MIN),
            _ => {}
        }
    }
    abi
}

fn a_new_mpi_needs_only_a_description() {
    let scratch = Scratch::new();
    let abi = invented();
    scratch.write("invented.toml", abi.to_toml());
    scratch.write("mpi.h", muster_abi_adapter::header(&abi));
    let job = adapt(&scratch).env("MUSTER_CC", &*QUICK_COMPILER);
    job.args(["invented.toml", "standard"])
        .run()
        .assert_success();

    let files = fs::read_dir(source("traps"))
        .unwrap()
        .map(|it| it.unwrap().path());
    let job = Job::new("cc")
        .time_limit(TIME_LIMIT)
        .current_dir(scratch.path());
    let job = job.args(files.filter(|file| file.extension().is_some_and(|end| end == "c")));
    let job = job.args(["-I.", "-pthread", "-Linvented-on-standard", "-linvented"]);
    job.run().assert_success();
    let job = mpiexec().env("LD_LIBRARY_PATH", scratch.join("invented-on-standard"));
    let job = job.ranks(2).arg(scratch.join("a.out")).arg("Muster");
    job.run().assert_success().assert_stdout("ok\n");
}

fn what_mpi_4_added_is_converted() {
    let scratch = Scratch::new();
    let job = MUSTER.imposed().current_dir(scratch.path());
    let outcome = job.arg(MPICH_5.program("recent.c", &[])).run();
    outcome.assert_success().assert_stdout("ok\n");
}

fn binutils(tool: &str, flags: &[&str], library: &Path) -> String {
    let outcome = Job::new(tool).args(flags).arg(library).run();
    outcome.assert_success().stdout.clone()
}

/// Each symbol that a library defines, and its size.
fn exports(library: &Path) -> BTreeMap<String, u64> {
    let listing = binutils("nm", &["-DP", "-td", "--defined-only"], library);
    let symbol = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        (
            words[0].into(),
            words.get(3).map_or(0, |size| size.parse().unwrap()),
        )
    };
    listing.lines().map(symbol).collect()
}

fn ready_made_adapters_export_what_their_families_do() {
    let scratch = Scratch::new();
    let job = muster().args(["install", "--prefix"]).arg(scratch.path());
    // Without a Fortran compiler it builds no modules.
    job.env("MUSTER_FC", "/no/fc").run().assert_success();
    for name in ["mpich", "openmpi"] {
        let family = ready_made(name).unwrap();
        let directory = scratch.join("lib/muster").join(name);
        for soname in &family.library.sonames {
            let section = binutils("readelf", &["-d"], &directory.join(soname));
            assert!(
                section.contains(&format!("soname: [{soname}]")),
                "{section}"
            );
        }
        let library = directory.join("libmpi.so");
        // Whoever probes it with `dlsym` would search what it needs as well.
        assert!(!binutils("readelf", &["-d"], &library).contains("libmpi_abi"));
        let exports = exports(&library);
        for (symbol, size) in &family.data {
            assert_eq!(exports.get(symbol), Some(size), "{symbol}");
        }
        let is_c = |it: &&String| it.starts_with("MPI_") && it.contains(char::is_lowercase);
        let wanted: BTreeSet<_> = family.functions.iter().filter(is_c).collect();
        assert_eq!(BTreeSet::from_iter(exports.keys().filter(is_c)), wanted);
        let has = |name: &str| exports.contains_key(name);
        assert!(wanted.iter().all(|name| has(&format!("P{name}"))));
        assert!(has("MPIX_Query_cuda_support") && !has("MPIX_Comm_revoke"));
        for symbol in ["MPIX_Isend_enqueue", "MPIR_Dup_fn"] {
            assert_eq!(has(symbol), name == "mpich");
        }
        for symbol in ["OMPI_C_MPI_COMM_DUP_FN", "ompi_mpi_comm_self"] {
            assert_eq!(has(symbol), name == "openmpi");
        }
    }
}

fn a_function_that_is_missing_is_named() {
    let program = MPICH_4.program("extension.c", &[]);
    let outcome = MUSTER.imposed().arg(program).run();
    outcome.assert_stderr_contains("MPIX_Grequest_class_allocate: this program runs on Muster ");
    outcome.assert_stdout("unsupported\n");
    outcome.assert_failure();
}

fn bad_requests_are_refused_and_leave_nothing() {
    let scratch = Scratch::new();
    let outcome = adapt(&scratch).args(["mpich", "openmpi"]).run();
    (outcome.assert_code(2)).assert_stderr_contains("does not say where its library is");
    let outcome = adapt(&scratch)
        .args(["mpich", "standard", "-o", "a:b"])
        .run();
    outcome.assert_code(2).assert_stderr_contains("':'");
    for (compiler, message) in [
        ("/no/cc", "cannot run the C compiler"),
        ("false", "failed to build"),
    ] {
        let job = adapt(&scratch).env("MUSTER_CC", compiler);
        let outcome = job.args(["mpich", "standard"]).run();
        outcome.assert_code(1).assert_stderr_contains(message);
    }
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);

    let real = scratch.write("lib/libmpi.so.12", "a real MPI");
    let outcome = adapt(&scratch)
        .args(["mpich", "standard", "-o", "lib"])
        .run();
    (outcome.assert_code(2)).assert_stderr_contains("is no adapter's directory");
    assert_eq!(fs::read_to_string(real).unwrap(), "a real MPI");
}

/// The compiler, which is also the `mpicc`, runs until its directory has gone.
fn a_command_that_is_killed_leaves_nothing() {
    let tools = Scratch::new();
    let body = r#"touch "$MARK"; while [ -n "$(ls -A "$PLACE")" ]; do sleep 0.02; done; exit 1"#;
    let compiler = tools.script("cc", body);
    let inspect = ["abi", "inspect", compiler.to_str().unwrap()];
    let adapt = ["abi", "adapt", "standard", "standard"];
    for words in [&inspect[..], &adapt, &["bench", "sessions"]] {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGKILL] {
            let (scratch, mark) = (Scratch::new(), tools.join(format!("{}{signal}", words[1])));
            let files = || fs::read_dir(scratch.path()).unwrap().count();
            // Whoever runs the tests may have had the signal ignored.
            let job = Job::new("env").arg("--default-signal");
            let job = job.arg(support::binary("muster")).args(words);
            let job = job.env("XDG_DATA_HOME", tools.path());
            let job = job.env("MUSTER_CC", &compiler).env("MARK", &mark);
            let job = job
                .env("TMPDIR", scratch.path())
                .env("PLACE", scratch.path());
            let running = job.current_dir(scratch.path()).spawn();
            assert!(process::eventually(TIME_LIMIT, || mark.exists()));
            assert_eq!(files(), 1);
            running.signal(signal);
            assert_eq!(running.wait().status.signal(), Some(signal));
            if signal == libc::SIGKILL {
                process::eventually(TIME_LIMIT, || files() == 0);
            }
            assert_eq!(files(), 0, "{words:?} after signal {signal}");
        }
    }
}
