//! Reads `mpif.h`, whose statements each fit one line so that both source forms accept them.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use crate::Error;

/// How many `include` statements are followed in all, which ends any cycle.
const MOST_INCLUDES: usize = 64;

/// The statements that matter, with all names in upper case.
#[derive(Default)]
pub(crate) struct IncludeFile {
    /// The integer parameters.
    pub parameters: BTreeMap<String, i64>,
    /// The variables of each common block, in order.
    pub blocks: BTreeMap<String, Vec<String>>,
    /// The size in bytes of each variable that is a default integer or a character.
    pub sizes: BTreeMap<String, u64>,
}

impl IncludeFile {
    /// It is empty if there is no such file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut file = Self::default();
        match file.include(path, &mut 0) {
            Err(Error::Read { path: at, cause })
                if at == path && cause.kind() == ErrorKind::NotFound =>
            {
                Ok(file)
            }
            result => result.map(|()| file),
        }
    }

    fn include(&mut self, path: &Path, followed: &mut usize) -> Result<(), Error> {
        let bytes = fs::read(path).map_err(|cause| Error::Read {
            path: path.into(),
            cause,
        })?;
        for line in String::from_utf8_lossy(&bytes).lines() {
            let code = line.split('!').next().unwrap_or_default();
            let statement = code.to_uppercase().replace(char::is_whitespace, "");
            if statement.starts_with("INCLUDE") {
                if let Some(name) = code.split(['\'', '"']).nth(1)
                    && *followed < MOST_INCLUDES
                {
                    *followed += 1;
                    self.include(&path.with_file_name(name), followed)?;
                }
            } else {
                self.learn(&statement);
            }
        }
        Ok(())
    }

    /// Takes a statement without its blanks. `None` is one of no interest.
    fn learn(&mut self, statement: &str) -> Option<()> {
        if let Some(list) = statement.strip_prefix("PARAMETER(") {
            for (name, expression) in
                items(list.strip_suffix(')')?).filter_map(|it| it.split_once('='))
            {
                let value = self.evaluate(expression);
                self.parameters
                    .extend(value.map(|value| (name.into(), value)));
            }
        } else if let Some(rest) = statement.strip_prefix("COMMON/") {
            let (block, list) = rest.split_once('/')?;
            let variables = self.blocks.entry(block.into()).or_default();
            variables.extend(items(list).map(String::from));
        } else {
            let types = [("INTEGER", 4), ("CHARACTER*1", 1), ("CHARACTER", 1)];
            let (list, element) = types
                .iter()
                .find_map(|(name, size)| Some((statement.strip_prefix(name)?, *size)))?;
            for item in items(list).filter(|_| list.starts_with("MPI")) {
                let (name, shape) = item.split_once('(').unwrap_or((item, "1"));
                let mut extents = shape.trim_end_matches(')').split(',');
                let size = extents.try_fold(element, |size: u64, extent| {
                    size.checked_mul(self.evaluate(extent)?.try_into().ok()?)
                });
                self.sizes.extend(size.map(|size| (name.into(), size)));
            }
        }
        Some(())
    }

    /// A sum of numbers and parameters, such as `256-1` or `(-32766)`.
    fn evaluate(&self, expression: &str) -> Option<i64> {
        let enclosed = expression
            .strip_prefix('(')
            .and_then(|it| it.strip_suffix(')'));
        let expression = enclosed.unwrap_or(expression).replace('-', "+-");
        let mut terms = expression
            .strip_prefix('+')
            .unwrap_or(&expression)
            .split('+');
        terms.try_fold(0, |sum: i64, term| {
            sum.checked_add(
                term.parse()
                    .ok()
                    .or_else(|| self.parameters.get(term).copied())?,
            )
        })
    }
}

/// Splits a list at the commas outside parentheses.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_includes_itself_many_times_ends() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("mpif.h");
        fs::write(&path, "include 'mpif.h'\n".repeat(20) + "parameter (A=1)").unwrap();
        assert_eq!(IncludeFile::read(&path).unwrap().parameters["A"], 1);
    }

    #[test]
    fn fuzz_include_files() {
        let sample = " parameter (MPI_A=256-1, MPI_B=(-3)) ! c\n integer MPI_C(MPI_A,2), MPI_D\n \
                      character*1 MPI_E(1)\n common /mpipriv/ MPI_C, MPI_D\n";
        fuzz::Fuzzer::new([sample]).file(|path| {
            let file = IncludeFile::read(path).ok()?;
            file.sizes.contains_key("MPI_C").then_some(())
        });
    }
}
