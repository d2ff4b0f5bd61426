//! What makes `cc app.c -lbproc -lmpi` link against Muster.
//!
//! `lib/libbproc.so` is a linker script that brings in `lib/muster/bproc/libmpi.so`, and lets `-lmpi`
//! find it. Without `-lbproc` no linker looks there, so another MPI's `libmpi` is not shadowed.
//!
//! That file is a stub with the library's symbols and no code. Its soname is the library's full path,
//! which the linker copies into the program, so the program needs no search path.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::files::Entry;
use crate::payload;

const DIRECTORY: &str = "muster/bproc";

const HEADER_BYTES: usize = 64;
/// Where `Elf64_Ehdr` has the fields that are used here.
mod header {
    pub(crate) const PROGRAM_TABLE: usize = 32;
    pub(crate) const SECTION_TABLE: usize = 40;
    pub(crate) const PROGRAM_COUNT: usize = 56;
    pub(crate) const SECTION_COUNT: usize = 60;
    pub(crate) const NAMES_SECTION: usize = 62;
}
const SECTION_BYTES: usize = 64;
/// And `Elf64_Shdr`.
mod section {
    pub(crate) const KIND: usize = 4;
    pub(crate) const OFFSET: usize = 24;
    pub(crate) const SIZE: usize = 32;
    pub(crate) const LINK: usize = 40;
}
const SHT_NULL: u32 = 0;
const SHT_DYNAMIC: u32 = 6;
const SHT_NOBITS: u32 = 8;
/// The dynamic symbols, and the three tables of their versions.
const SYMBOL_KINDS: [u32; 4] = [11, 0x6fff_fffd, 0x6fff_fffe, 0x6fff_ffff];
const DT_SONAME: u64 = 14;

/// The files for the tree at `root`.
pub(crate) fn entries(root: &Path) -> Vec<Entry> {
    let soname = root.join(payload::LIBRARY_PATH);
    let stub = stub(payload::library(), soname.as_os_str().as_bytes());
    let stub = stub.expect("the build links an ELF library with a soname");
    let directory = root.join("lib").join(DIRECTORY);
    let directory = directory.as_os_str().as_bytes();
    // A script has no way to write a quotation mark; `-L` must then name the directory.
    let script = match directory.contains(&b'"') {
        true => format!("INPUT({DIRECTORY}/libmpi.so)\n").into_bytes(),
        false => [
            b"SEARCH_DIR(\"",
            directory,
            b"\")\nINPUT(\"",
            directory,
            b"/libmpi.so\")\n",
        ]
        .concat(),
    };
    vec![
        Entry::data(format!("lib/{DIRECTORY}/libmpi.so"), stub),
        Entry::data("lib/libbproc.so", script),
    ]
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn set(bytes: &mut [u8], at: usize, value: &[u8]) {
    bytes[at..at + value.len()].copy_from_slice(value);
}

/// The sections of `library` that a linker reads. The others stay in the table, with no content.
fn stub(library: &[u8], soname: &[u8]) -> Option<Vec<u8>> {
    let long = |bytes: &[u8], at| field(bytes, at).map(|it| u64::from_ne_bytes(it) as usize);
    let word = |bytes: &[u8], at| field(bytes, at).map(u32::from_ne_bytes);
    let half = |at| field(library, at).map(|it| usize::from(u16::from_ne_bytes(it)));
    let table = library.get(long(library, header::SECTION_TABLE)?..)?;
    let mut table = (table.get(..half(header::SECTION_COUNT)? * SECTION_BYTES)?).to_vec();
    let sections = table.as_chunks_mut::<SECTION_BYTES>().0;
    let dynamic = (sections.iter()).find(|it| word(*it, section::KIND) == Some(SHT_DYNAMIC))?;
    let strings = word(dynamic, section::LINK)? as usize;
    let soname_at = long(sections.get(strings)?, section::SIZE)? as u64;
    let names = half(header::NAMES_SECTION)?;

    let mut file = library.get(..HEADER_BYTES)?.to_vec();
    for (index, entry) in sections.iter_mut().enumerate() {
        let kind = word(entry, section::KIND)?;
        let is_kept = [strings, names].contains(&index) || SYMBOL_KINDS.contains(&kind);
        if kind == SHT_NULL {
            continue;
        } else if !is_kept && kind != SHT_DYNAMIC {
            set(entry, section::KIND, &SHT_NOBITS.to_ne_bytes());
            set(entry, section::OFFSET, &0_u64.to_ne_bytes());
            continue;
        }
        let content = library.get(long(entry, section::OFFSET)?..)?;
        let mut content = content.get(..long(entry, section::SIZE)?)?.to_vec();
        if index == strings {
            content.extend([soname, b"\0"].concat());
        } else if kind == SHT_DYNAMIC {
            let mut tags = content.as_chunks_mut::<16>().0.iter_mut();
            let tag = tags.find(|tag| tag.starts_with(&DT_SONAME.to_ne_bytes()))?;
            set(tag, 8, &soname_at.to_ne_bytes());
        }
        set(entry, section::OFFSET, &(file.len() as u64).to_ne_bytes());
        set(entry, section::SIZE, &(content.len() as u64).to_ne_bytes());
        file.extend(content);
        file.resize(file.len().next_multiple_of(8), 0);
    }
    let table_at = file.len() as u64;
    set(&mut file, header::SECTION_TABLE, &table_at.to_ne_bytes());
    set(&mut file, header::PROGRAM_TABLE, &0_u64.to_ne_bytes());
    set(&mut file, header::PROGRAM_COUNT, &0_u16.to_ne_bytes());
    file.extend(table);
    Some(file)
}
