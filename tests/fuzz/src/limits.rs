//! The numbers of `docs/limits.md`, so that tests hold the code to them.

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/limits.md");

/// The limit in the one row that starts so, without its unit: 16 MiB is 16,777,216.
#[track_caller]
pub fn stated_limit(row: &str) -> usize {
    let page = std::fs::read_to_string(PAGE).expect("the page is there");
    let start = format!("| {row}");
    let rows = Vec::from_iter(page.lines().filter(|line| line.starts_with(&start)));
    assert_eq!(rows.len(), 1, "rows that start with {row:?}");
    let cell = rows[0].split('|').nth(2).expect("the row has a limit");
    let mut words = cell.split_whitespace().map(|word| word.replace(',', ""));
    let number = words.next().and_then(|word| word.parse::<usize>().ok());
    let unit = match words.next().as_deref() {
        Some("KiB") => 1 << 10,
        Some("MiB") => 1 << 20,
        Some("GiB") => 1 << 30,
        Some("million") => 1_000_000,
        _ => 1,
    };
    number.expect("the limit starts with a number") * unit
}
