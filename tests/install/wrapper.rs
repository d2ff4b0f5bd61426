//! What `mpicc` and `mpicxx` run, and what they tell build systems.

use std::path::{Path, PathBuf};

use support::{Job, Scratch, binary, mpicc, mpicxx};

use crate::{AWKWARD_NAMES, compile_locator, library_of};

#[track_caller]
fn answer(job: Job) -> String {
    job.run().assert_success().stdout.trim_end().into()
}

/// A compiler that prints its arguments, one per line.
fn echoing_compiler(scratch: &Scratch, name: &str) -> PathBuf {
    scratch.script(name, r#"printf '%s\n' "$@""#)
}

#[test]
fn every_query_of_mpich_and_open_mpi_is_answered() {
    let include = answer(mpicc().arg("-showme:incdirs"));
    let lib = answer(mpicc().arg("-showme:libdirs"));
    let compile = answer(mpicc().arg("-showme:compile"));
    let link = answer(mpicc().arg("-showme:link"));
    assert!(compile.starts_with("-I") && compile.contains(include.trim_matches('"')));
    assert!(link.starts_with("-L") && link.contains(lib.trim_matches('"')));
    assert!(link.ends_with(" -lmpi_abi"), "{link}");

    let whole = format!("cc {compile} {link}");
    let version = format!("Muster {}", env!("CARGO_PKG_VERSION"));
    for (queries, expected) in [
        ("-show -showme --showme -link-info -link_info", &*whole),
        ("-compile-info -compile_info", &format!("cc {compile}")),
        ("--showme:compile -show-compile-info", &compile),
        ("--showme:link -show-link-info", &link),
        ("-showme:libs", "mpi_abi"),
        ("-showme:command", "cc"),
        ("--showme:version", &version),
    ] {
        for query in queries.split(' ') {
            assert_eq!(answer(mpicc().arg(query)), expected, "{query}");
        }
    }
    assert_eq!(
        answer(mpicxx().arg("-show")),
        format!("c++ {compile} {link}")
    );
    assert!(answer(mpicc().arg("-showme:help")).contains("-show-link-info"));
}

#[test]
fn an_unsupported_query_fails() {
    for query in ["-showme:flavour", "--cray-print-opts=cflags"] {
        let outcome = mpicc().arg(query).run();
        outcome.assert_failure().assert_stdout("");
        outcome.assert_stderr_contains(query);
    }
}

#[test]
fn link_flags_are_added_only_when_the_compiler_links() {
    let scratch = Scratch::new();
    let compiler = echoing_compiler(&scratch, "echo");
    for (line, links) in [
        ("a.c", true),
        ("-c a.c", false),
        ("-E a.c", false),
        ("-S a.c", false),
        ("-v", false),
    ] {
        let arguments = answer(mpicc().env("MUSTER_CC", &compiler).args(line.split(' ')));
        for flag in ["-lmpi_abi", "\n-L", "-rpath"] {
            assert_eq!(arguments.contains(flag), links, "{line}: {arguments}");
        }
    }
}

#[test]
fn arguments_reach_the_compiler_unchanged_and_show_quotes_them() {
    let scratch = Scratch::new();
    let compiler = echoing_compiler(&scratch, "my compiler");
    let words = [
        "-fnew",
        "",
        "a b.c",
        "-DX=\"$HOME\"",
        "it's",
        "*",
        "-o",
        "-show",
    ];
    let wrapper = || mpicc().env("MUSTER_CC", &compiler).args(words);
    let passed = answer(wrapper());
    assert!(passed.starts_with(&words.join("\n")), "{passed}");

    let shown = answer(wrapper().arg("-show"));
    assert_eq!(answer(Job::new("sh").args(["-c", &shown])), passed);
}

#[test]
fn the_shown_command_builds_a_program_wherever_the_library_is() {
    for name in AWKWARD_NAMES {
        let scratch = Scratch::new();
        let source = support::repository("tests/install/programs/locate.c");
        let job = mpicc().env("XDG_DATA_HOME", scratch.join(name));
        let shown = answer(job.arg("-show").arg(source).arg("-ldl"));
        let shell = Job::new("sh").args(["-c", &shown]);
        shell.current_dir(scratch.path()).run().assert_success();
        let library = library_of(&scratch.join("a.out"));
        assert!(library.starts_with(scratch.join(name).canonicalize().unwrap()));
    }
}

#[test]
fn the_flag_beats_our_variable_which_beats_the_others_and_the_file() {
    let scratch = Scratch::new();
    let file = scratch.write("muster.toml", "cc = 'file'\ncxx = 'file'\n");
    for (wrapper, flag, language) in [(mpicc as fn() -> Job, "-cc", "CC"), (mpicxx, "-cxx", "CXX")]
    {
        let families = ["OMPI", "MPICH", "MUSTER"];
        let with = |families: &[&str]| {
            let job = wrapper().arg("-showme:command").env("MUSTER_CONFIG", &file);
            let set = |job: Job, family| job.env(format!("{family}_{language}"), family);
            families.iter().fold(job, set)
        };
        assert_eq!(answer(with(&[])), "file");
        for count in 1..=families.len() {
            assert_eq!(answer(with(&families[..count])), families[count - 1]);
        }
        let job = with(&families).arg(format!("{flag}=ccache  gcc -m64"));
        assert_eq!(answer(job), "ccache gcc -m64");
    }
}

#[test]
fn the_exit_status_is_the_compilers() {
    let scratch = Scratch::new();
    let compiler = scratch.script("cc", "exit 42");
    mpicc().env("MUSTER_CC", compiler).run().assert_code(42);
}

#[test]
fn a_missing_compiler_is_named_with_the_way_to_choose_another() {
    let outcome = mpicc().env("MPICH_CC", "no-such-cc").arg("a.c").run();
    outcome
        .assert_code(127)
        .assert_stderr_contains("no-such-cc");
    outcome.assert_stderr_contains("MUSTER_CC");
}

#[test]
fn a_misspelt_variable_is_pointed_out_but_not_in_the_answer_to_a_query() {
    let wrapper = || mpicc().env("MUSTER_CCC", "clang");
    let outcome = wrapper().arg("--version").run();
    outcome
        .assert_success()
        .assert_stderr_contains("MUSTER_CCC");
    wrapper().arg("-show").run().assert_stderr("");
}

#[test]
fn a_wrapper_does_not_run_itself() {
    let outcome = mpicc().env("MPICH_CC", binary("mpicc")).arg("a.c").run();
    outcome
        .assert_code(1)
        .assert_stderr_contains("itself an MPI wrapper");
}

#[test]
fn another_mpis_library_is_not_linked() {
    let scratch = Scratch::new();
    let job = mpicc().env("MUSTER_CC", echoing_compiler(&scratch, "cc"));
    let words = answer(job.args(["a.c", "-lmpi", "-lmpich", "-lmpir", "-lm"]));
    let libraries = words.lines().filter(|word| word.starts_with("-l"));
    assert_eq!(Vec::from_iter(libraries), ["-lmpir", "-lm", "-lmpi_abi"]);
}

#[test]
fn a_static_link_is_refused_with_the_reason() {
    let outcome = mpicc().args(["-static", "a.c"]).run();
    outcome
        .assert_code(1)
        .assert_stderr_contains("library is shared");
}

#[test]
fn the_library_path_variable_can_choose_another_library() {
    let scratch = Scratch::new();
    let locator = scratch.join("locate");
    compile_locator(mpicc(), &locator);
    let other = scratch.join("libmpi_abi.so.1");
    std::fs::copy(library_of(&locator), &other).unwrap();
    let loaded = answer(Job::new(locator).env("LD_LIBRARY_PATH", scratch.path()));
    assert_eq!(Path::new(&loaded), other);
}
