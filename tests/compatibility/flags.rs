//! The flags of the commands that parse their own command lines.

use support::{help, mpicc, mpicxx, mpiexec, mpifort, promises};

/// An entry has a `_` for each value.
#[test]
fn promised_flags_of_mpiexec_are_accepted() {
    let page = mpiexec().arg("--help").run().stdout;
    let mut offered = Vec::new();
    for heading in page.lines().filter_map(help::term) {
        if !heading.starts_with('-') {
            continue;
        }
        let words = heading.split(' ').map(|word| word.trim_end_matches(','));
        let (spellings, values): (Vec<_>, Vec<_>) = words.partition(|it| it.starts_with('-'));
        for spelling in spellings {
            let outcome = mpiexec().arg(spelling).run();
            let answer = match values[..] {
                [] => "no program".into(),
                _ => format!("{spelling} needs"),
            };
            let is_known = outcome.status.success() || outcome.stderr.contains(&answer);
            offered.extend(is_known.then(|| spelling.to_owned() + &" _".repeat(values.len())));
        }
    }
    promises::keep("mpiexec-flags", offered);
}

#[test]
fn promised_flags_of_the_wrappers_are_answered() {
    let page = mpicc().arg("-showme:help").run().stdout;
    let headings = page.lines().filter_map(help::term);
    let queries = headings.filter(|it| it.starts_with('-'));
    let queries = queries.flat_map(|heading| heading.split(", "));
    // `false` fails if it is given the flag.
    let is_answered = |query: &&str| {
        let outcome = mpicc().args(["-cc=false", query]).run();
        outcome.status.success() && !outcome.stdout.is_empty()
    };
    let mut offered = Vec::from_iter(queries.filter(is_answered).map(String::from));
    for (wrapper, flag) in [(mpicc(), "-cc="), (mpicxx(), "-cxx="), (mpifort(), "-fc=")] {
        let job = wrapper.arg(format!("{flag}mine")).arg("-showme:command");
        offered.extend((job.run().stdout == "mine\n").then(|| flag.to_owned()));
    }
    promises::keep("wrapper-flags", offered);
}

/// Whether `mpiexec` can read the value, even if this machine's CPUs cannot meet it.
fn is_understood(flag: &str, value: &str) -> bool {
    let job = mpiexec().args([flag, value]);
    match flag {
        // A setting is read only when the job is planned.
        "--bind-to" => !(job.args(["--dry-run", "true"]).run().stderr).contains("--bind-to: "),
        _ => job.arg("--version").run().status.success(),
    }
}

#[test]
fn promised_words_in_the_values_of_mpiexec_are_understood() {
    for entry in promises::listed("mpiexec-values") {
        let (flag, values) = entry.split_once(' ').unwrap();
        assert!(!is_understood(flag, "no-such-word"), "{flag}");
        for value in values.split(' ') {
            assert!(is_understood(flag, value), "users rely on {flag} {value}");
        }
    }
}
