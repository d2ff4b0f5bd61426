//! Flags of other launchers that Muster refuses, and what to do instead.

const ADVICE: [(&[&str], &str); 6] = [
    (
        &["rankmap", "rankfile"],
        "give each program its -host, or set BEOWULF_JOB_MAP; --bind-to user:CPUS chooses CPUs",
    ),
    (&["membind"], "put numactl before the program"),
    (
        &["gpus-per-proc"],
        "start a script that sets CUDA_VISIBLE_DEVICES from MPI_LOCALRANKID",
    ),
    (
        &["nameserver", "ompi-server"],
        "leave it out: jobs find each other's names through a directory",
    ),
    (
        &["preload-binary", "preload-files"],
        "no file is copied, so use a shared file system",
    ),
    (
        &["enable-x", "disable-x"],
        "leave it out: X is never forwarded",
    ),
];

/// `name` is without its dashes.
pub(super) fn advice_for(name: &str) -> Option<&'static str> {
    let found = ADVICE.iter().find(|(names, _)| names.contains(&name));
    found.map(|&(_, advice)| advice)
}

#[cfg(test)]
mod tests {
    use crate::cli::Request;

    #[test]
    fn each_flag_that_the_manual_lists_as_refused_gets_advice() {
        let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/migrating.md");
        let page = std::fs::read_to_string(page).unwrap();
        let (_, table) = page.split_once("| Refused | Instead |\n").unwrap();
        let rows = table.lines().map_while(|row| row.split('|').nth(1));
        let flags = Vec::from_iter(rows.flat_map(|cell| cell.split('`').skip(1).step_by(2)));
        let advised = super::ADVICE.iter().flat_map(|(names, _)| *names);
        assert_eq!(flags.len(), advised.count());
        for flag in flags {
            let advice = super::advice_for(flag.trim_start_matches('-')).expect(flag);
            let refusal = Request::parse(vec![flag.into(), "app".into()]).unwrap_err();
            let expected = format!("unknown flag {flag}; {advice}");
            assert!(refusal.message.ends_with(&expected), "{}", refusal.message);
        }
    }
}
