//! Reads the sections of a command's `--help`.

/// What is listed under a heading such as `Commands:`, without the descriptions.
pub fn terms_under<'a>(heading: &str, help: &'a str) -> Vec<&'a str> {
    let lines = help.lines().skip_while(|line| *line != heading).skip(1);
    let lines = lines.take_while(|line| !line.is_empty());
    lines.filter_map(term).collect()
}

/// The left column of a line such as `  -n, -np N    Start N ranks`.
pub fn term(line: &str) -> Option<&str> {
    let row = line.strip_prefix("  ").filter(|it| !it.starts_with(' '))?;
    row.split("  ").next()
}
