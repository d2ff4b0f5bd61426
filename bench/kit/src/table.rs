//! Rows of text, as aligned columns or as CSV.

use std::fmt;

use serde_json::Value;

pub struct Table {
    /// The first is the headings.
    rows: Vec<Vec<String>>,
    left_columns: usize,
}

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl ToString>) -> Self {
        let mut table = Self {
            rows: Vec::new(),
            left_columns: 0,
        };
        table.row(headings);
        table
    }

    /// The records have the same names, which are the headings. There is at least one.
    pub fn of_records(records: impl IntoIterator<Item = Vec<(&'static str, Value)>>) -> Self {
        let records = Vec::from_iter(records);
        let mut table = Self::new(records[0].iter().map(|field| field.0));
        for record in records {
            table.row(record.into_iter().map(|field| match field.1 {
                Value::Null => String::new(),
                Value::String(text) => text,
                other => other.to_string(),
            }));
        }
        table
    }

    /// Aligns this many columns to the left, and the rest to the right.
    pub fn left(mut self, columns: usize) -> Self {
        self.left_columns = columns;
        self
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl ToString>) -> &mut Self {
        let cells = Vec::from_iter(cells.into_iter().map(|cell| cell.to_string()));
        let is_whole = self.rows.first().is_none_or(|it| it.len() == cells.len());
        assert!(is_whole, "a row has a cell for each heading");
        self.rows.push(cells);
        self
    }

    pub fn csv(&self) -> String {
        let line = |row: &Vec<String>| Vec::from_iter(row.iter().map(|it| csv_cell(it))).join(",");
        self.rows.iter().map(|row| line(row) + "\n").collect()
    }
}

fn csv_cell(text: &str) -> String {
    // A spreadsheet would run it as a formula.
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']);
    let guard = if is_formula && text.parse::<f64>().is_err() {
        "'"
    } else {
        ""
    };
    match text.contains([',', '"', '\n', '\r']) {
        true => format!("\"{guard}{}\"", text.replace('"', "\"\"")),
        false => format!("{guard}{text}"),
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| {
            self.rows
                .iter()
                .map(|row| row[column].chars().count())
                .max()
        };
        let widths = Vec::from_iter((0..self.rows[0].len()).filter_map(width));
        for row in &self.rows {
            let cells = row.iter().zip(&widths).enumerate();
            let cells = cells.map(
                |(column, (cell, &width))| match column < self.left_columns {
                    true => format!("{cell:<width$}"),
                    false => format!("{cell:>width$}"),
                },
            );
            writeln!(f, "{}", Vec::from_iter(cells).join("  ").trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up() {
        let mut table = Table::new(["name", "µs"]).left(1);
        table.row(["a", "1.25"]).row(["longer", ""]);
        assert_eq!(table.to_string(), "name      µs\na       1.25\nlonger\n");
    }

    #[test]
    fn text_stays_text_in_csv() {
        let table = Table::new(["a,\"b\"", "=1+1", "-1e-3", "-inf", "@x\ny"]);
        let expected = "\"a,\"\"b\"\"\",'=1+1,-1e-3,-inf,\"'@x\ny\"\n";
        assert_eq!(table.csv(), expected);
    }
}
