//! Matrix Market files, as programs and people write them.

use std::io::Write;

use flate2::write::GzEncoder;
use fuzz::{Fuzzer, assert_linear, numbered, stated_limit};
use muster_sparse::market::read;

const PLAIN: &str =
    "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 1.5\n2 1 -2\n2 3 400\n";
const MATRIX: [[f64; 3]; 2] = [[1.5, 0.0, 0.0], [-2.0, 0.0, 400.0]];

fn dense(file: impl AsRef<[u8]>) -> Vec<Vec<f64>> {
    let matrix = read(file.as_ref()).unwrap();
    let mut rows = vec![vec![0.0; matrix.width()]; matrix.height()];
    for (row, entries) in matrix.rows().enumerate() {
        entries.for_each(|(column, value)| rows[row][column as usize] = value);
    }
    rows
}

/// Semicolons end the lines.
fn file(text: &str) -> String {
    format!("%%MatrixMarket matrix {}\n", text.replace("; ", "\n"))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn the_spelling_does_not_matter() {
    for text in [
        PLAIN.into(),
        PLAIN.to_uppercase(),
        PLAIN.to_lowercase(),
        PLAIN.trim_end().into(),
        PLAIN[1..].into(),
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace('\n', "\r"),
        PLAIN.replace('\n', " \n\n % a comment\n  "),
        PLAIN.replace(' ', "\t "),
        PLAIN.replace("real", "double"),
        PLAIN.replace("400", "4.0D+02 % the last"),
        PLAIN.replace("400", "+.4d3"),
        PLAIN.replace("400", "0.4+003"),
        PLAIN.replace("2 1 -2", "2.0e+00 1. -2"),
        format!("\u{feff}{PLAIN}"),
        format!("\n% made by a script\n{PLAIN}"),
        file("coordinate real general; 2 3 4; 2 3 100; 2 1 -2; 1 1 1.5; 2 3 300"),
        file("array real general; 2 3; 1.5; -2; 0; 0; 0; 400"),
    ] {
        assert_eq!(dense(&text), MATRIX, "{text:?}");
    }
    assert_eq!(dense([PLAIN.as_bytes(), b"% M\xfcller\n"].concat()), MATRIX);
    assert_eq!(dense(gzip(PLAIN.as_bytes())), MATRIX);
}

#[test]
fn each_field_and_symmetry_is_written_out() {
    let symmetric = [[1.0, 2.0, 3.0], [2.0, 4.0, 0.0], [3.0, 0.0, 6.0]];
    let skew = [[0.0, -1.0, -2.0], [1.0, 0.0, -3.0], [2.0, 3.0, 0.0]];
    let pattern = [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]];
    for (text, expected) in [
        ("array integer symmetric; 3 3; 1; 2; 3; 4; 0; 6", symmetric),
        (
            "coordinate real symmetric; 3 3 5; 1 1 1; 2 1 2; 3 1 3; 2 2 4; 3 3 6",
            symmetric,
        ),
        (
            "coordinate real hermitian; 3 3 5; 1 1 1; 1 2 2; 1 3 3; 2 2 4; 3 3 6",
            symmetric,
        ),
        ("array real skew-symmetric; 3 3; 1; 2; 3", skew),
        (
            "coordinate integer skew-symmetric; 3 3 4; 2 1 1; 3 1 2; 3 2 3; 2 2 0",
            skew,
        ),
        ("coordinate pattern symmetric; 3 3 2; 2 1; 3 3", pattern),
        ("coordinate pattern general; 3 3 3; 2 1; 3 3; 1 2", pattern),
        ("coordinate real general; 3 3 0", [[0.0; 3]; 3]),
    ] {
        assert_eq!(dense(file(text)), expected, "{text}");
    }
}

#[test]
fn a_complex_entry_becomes_a_real_block() {
    let hermitian = [
        [5.0, 0.0, 1.0, 2.0],
        [0.0, 5.0, -2.0, 1.0],
        [1.0, -2.0, 0.0, 0.0],
        [2.0, 1.0, 0.0, 0.0],
    ];
    for text in [
        "coordinate complex hermitian; 2 2 2; 1 1 5 0; 2 1 1 2",
        "coordinate complex general; 2 2 3; 1 1 5 0; 2 1 1 2; 1 2 1 -2",
        "array complex hermitian; 2 2; 5 0; 1 2; 0 0",
    ] {
        assert_eq!(dense(file(text)), hermitian, "{text}");
    }
}

#[track_caller]
fn assert_refused(file: impl AsRef<[u8]>, start: &str) {
    let message = read(file.as_ref()).unwrap_err().to_string();
    assert!(message.starts_with(start), "{message}");
}

#[test]
fn a_bad_file_is_named_by_line() {
    for (old, new, start) in [
        (PLAIN, "", "line 1: the file ends before any banner"),
        (
            "%%MatrixMarket",
            "\n\x1b[2J",
            r#"line 2: found "\u{1b}[2J matrix"#,
        ),
        (
            "matrix",
            "vector",
            r#"line 1: the banner's object is "vector""#,
        ),
        ("real", "reel", r#"line 1: the banner's field is "reel""#),
        (" general", "", "line 1: the banner's symmetry is missing"),
        (
            "coordinate real",
            "array pattern",
            "line 1: an array has values",
        ),
        (
            "coordinate",
            "array",
            r#"line 2: found "2 3 3", but by the banner this line must hold: rows, columns"#,
        ),
        ("real", "pattern", r#"line 3: found "1 1 1.5""#),
        ("real", "complex", r#"line 3: found "1 1 1.5""#),
        ("real", "integer", r#"line 3: "1.5" is not an integer"#),
        (
            "general",
            "symmetric",
            "line 2: the matrix is 2 by 3, but only a square",
        ),
        (
            "2 3 3",
            "0 3 3",
            "line 2: the matrix is 0 by 3, but rows and columns must number from 1 to 20000000",
        ),
        ("2 3 3", "2 1e30 3", "line 2: the matrix is 2 by "),
        (
            "2 3 3",
            "2 3 200000001",
            "line 2: the matrix has 200000001 entries, and the limit is 200000000",
        ),
        (
            "2 3 3",
            "2 3 200000000",
            "line 5: the file ends after 3 of the 200000000 entries that line 2",
        ),
        (
            "2 3 3",
            "2 3 2",
            "line 5: there are more entries than the 2 that line 2",
        ),
        (
            "2 1 -2",
            "0 1 -2",
            "line 4: there is no row 0\nhelp: Matrix Market counts from 1",
        ),
        (
            "2 1 -2",
            "2 4 -2",
            "line 4: column 4 is outside the matrix, which has 3 columns",
        ),
        ("2 1 -2", "-2 1 -2", r#"line 4: "-2" is negative"#),
        ("2 1 -2", "2,1,-2", r#"line 4: found "2,1,-2""#),
        ("1.5", "1,5", r#"line 3: "1,5" is not a number"#),
        ("1.5", "1-5", r#"line 3: "1-5" is not a number"#),
        ("1.5", "NaN", r#"line 3: "NaN" is not a finite double"#),
        ("1.5", "1D999", r#"line 3: "1D999" is not a finite double"#),
        (
            "1.5",
            &"1".repeat(70_000),
            "line 3: the line is longer than 65536 bytes",
        ),
    ] {
        for ending in ["\n", "\r\n", "\r"] {
            assert_refused(PLAIN.replace(old, new).replace('\n', ending), start);
        }
    }
    for (text, start) in [
        (
            "coordinate real general; % nothing",
            "line 2: the file ends before its line of sizes",
        ),
        (
            "coordinate real symmetric; 2 2 2; 2 1 7; 1 2 7",
            "line 4: the file has entries on both sides",
        ),
        (
            "coordinate real skew-symmetric; 2 2 1; 2 2 7",
            "line 3: this entry is on the diagonal",
        ),
        (
            "array complex hermitian; 1 1; 2 7",
            "line 3: this entry is on the diagonal",
        ),
        (
            "array real general; 20000 20000",
            "line 2: the matrix has 400000000 entries",
        ),
    ] {
        assert_refused(file(text), start);
    }
}

#[test]
fn other_kinds_of_file_are_told_apart() {
    let archive = [&[0; 257][..], b"ustar", &[0; 250], PLAIN.as_bytes()].concat();
    assert_refused(
        gzip(&archive),
        "line 1: the file is a tar archive\nhelp: unpack it",
    );
    assert_refused(b"\xff\xfe%\0%\0", "line 1: the file is in UTF-16");
    let packed = gzip(PLAIN.as_bytes());
    assert_refused(&packed[..packed.len() - 6], "line 1: cannot read it");
}

#[test]
fn fuzz_matrices() {
    let samples = [
        PLAIN.into(),
        gzip(PLAIN.as_bytes()),
        file("array real skew-symmetric; % c; 3 3; 1.5D+01; 0; 1.0-103").into(),
        file("coordinate complex hermitian; 2 2 2; 1 1 1 0; 2 1 3 -4").into(),
        file("coordinate pattern symmetric; 2 2 1; 2 1").into(),
    ];
    // The most rows take 8 bytes each, in a vector that doubles.
    let fuzzer = Fuzzer::new(samples).allow_mib(300);
    fuzzer
        .words(["integer", "array", "general"])
        .bytes(|bytes| {
            let matrix = read(bytes).ok()?;
            let (height, width) = (matrix.height(), matrix.width());
            if height < 10_000 {
                let rows = matrix.rows().zip(1..);
                let entries =
                    rows.flat_map(|(entries, row)| entries.map(move |entry| (row, entry)));
                let line = |(row, (column, value)): (u32, (u32, f64))| {
                    format!("; {row} {} {value:e}", column + 1)
                };
                let lines = Vec::from_iter(entries.map(line));
                let (count, lines) = (lines.len(), lines.concat());
                let again = file(&format!(
                    "coordinate real general; {height} {width} {count}{lines}"
                ));
                assert_eq!(read(again.as_bytes()).unwrap(), matrix);
            }
            Some(())
        });
}

#[test]
fn repeated_entries_may_not_add_up_to_infinity() {
    let text = file("coordinate real general; 2 2 2; 2 1 1e308; 2 1 1e308");
    assert_refused(text, "line 4: the entries of row 2, column 1 add up to");
}

#[test]
fn the_limits_are_as_stated() {
    let (rows, entries) = (
        stated_limit("Rows of a matrix"),
        stated_limit("Entries of a matrix"),
    );
    let problem = |sizes: String| {
        let text = file(&format!("coordinate real general; {sizes}"));
        read(text.as_bytes()).unwrap_err().problem
    };
    assert!(problem(format!("{rows} {rows} {entries}")).contains("the file ends after 0"));
    assert!(problem(format!("{} 1 1", rows + 1)).ends_with(&format!("from 1 to {rows}")));
    assert!(problem(format!("1 1 {}", entries + 1)).ends_with(&format!("limit is {entries}")));
    let comment = "%".repeat(stated_limit("A line of a Matrix Market file"));
    assert_eq!(dense(format!("{PLAIN}{comment}")), MATRIX);
    assert_refused(format!("{PLAIN}{comment}%"), "line 6: the line is longer");
}

#[test]
fn a_file_costs_in_proportion_to_its_entries() {
    let text = |size| {
        let entries = numbered("; 1{} 1 0.5", size);
        file(&format!(
            "coordinate real general; {} 1 {size}{entries}",
            10 * size
        ))
    };
    assert_linear(1000, text, |text| drop(read(text.as_bytes()).unwrap()));
}
