//! What a shared library exports.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use elf::endian::AnyEndian;
use elf::{ElfStream, ParseError, abi};

use crate::Error;

/// The dynamic symbols that a library defines, and its names.
#[derive(Clone, Debug, Default)]
pub struct Exports {
    /// The name by which programs ask for it.
    pub soname: Option<String>,
    /// The libraries that it asks for.
    pub(crate) needed: Vec<String>,
    /// Its functions.
    pub functions: BTreeSet<String>,
    /// Its objects, with their sizes in bytes.
    pub data: BTreeMap<String, u64>,
    /// What the first four bytes of its initialized objects hold.
    pub(crate) first_words: BTreeMap<String, i32>,
}

impl Exports {
    /// Reads the library's tables, and runs none of its code.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(|cause| Error::Read {
            path: path.into(),
            cause,
        })?;
        Self::parse(file).map_err(|cause| {
            let path = path.display();
            Error::Inspection(format!("cannot read the symbols of {path}: {cause}"))
        })
    }

    fn parse(file: File) -> Result<Self, ParseError> {
        let mut exports = Self::default();
        let mut elf = ElfStream::<AnyEndian, _>::open_stream(&file)?;
        let sections = elf.section_headers().clone();
        let entries: Vec<_> = elf.dynamic()?.into_iter().flatten().collect();
        let Some((symbols, strings)) = elf.dynamic_symbol_table()? else {
            return Ok(exports);
        };
        for entry in entries {
            let text = || strings.get(entry.d_val() as usize).map(String::from);
            match entry.d_tag {
                abi::DT_SONAME => exports.soname = Some(text()?),
                abi::DT_NEEDED => exports.needed.push(text()?),
                _ => {}
            }
        }
        let is_exported = |it: &elf::symbol::Symbol| {
            !it.is_undefined() && it.st_shndx != abi::SHN_ABS && it.st_bind() != abi::STB_LOCAL
        };
        for symbol in symbols.iter().filter(is_exported) {
            let name = strings.get(symbol.st_name as usize)?.to_owned();
            match symbol.st_symtype() {
                abi::STT_FUNC | abi::STT_GNU_IFUNC => drop(exports.functions.insert(name)),
                abi::STT_OBJECT | abi::STT_COMMON => {
                    let section = sections.get(usize::from(symbol.st_shndx));
                    if let Some(section) = section.filter(|it| it.sh_type != abi::SHT_NOBITS) {
                        let within = symbol.st_value.wrapping_sub(section.sh_addr);
                        let mut word = [0; 4];
                        file.read_exact_at(&mut word, section.sh_offset.wrapping_add(within))?;
                        exports
                            .first_words
                            .insert(name.clone(), i32::from_ne_bytes(word));
                    }
                    exports.data.insert(name, symbol.st_size);
                }
                _ => {}
            }
        }
        Ok(exports)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_libraries() {
        let directory = tempfile::tempdir().unwrap();
        let (source, library) = (directory.path().join("a.c"), directory.path().join("a.so"));
        std::fs::write(&source, "int word = 7, room[9]; int f(void) { return 1; }").unwrap();
        // With no padding, most of its bytes are tables.
        let flags =
            "-shared -nostdlib -s -Wl,-soname,a.so,-z,max-page-size=16,-z,common-page-size=16 -o";
        let mut cc = std::process::Command::new("cc");
        assert!(
            cc.args(flags.split(' '))
                .args([&library, &source])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(Exports::read(&library).unwrap().first_words["word"], 7);
        let fuzzer = fuzz::Fuzzer::new([std::fs::read(library).unwrap()]);
        fuzzer.file(|path| Exports::read(path).ok().map(drop));
    }
}
