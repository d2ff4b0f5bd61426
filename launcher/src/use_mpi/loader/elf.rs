//! What an ELF file asks of the loader. Only 64-bit files for this machine are read.
//!
//! Every job pays for this, so it reads no more than the loader does: no sections, and no symbols.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use elf::abi::{self, DT_NEEDED, DT_NULL, DT_RPATH, DT_RUNPATH, DT_STRTAB};
use elf::dynamic::DynamicTable;
use elf::endian::NativeEndian;
use elf::file::{Class, FileHeader, parse_ident};
use elf::segment::{Elf64_Phdr, ProgramHeader, SegmentTable};

const MACHINE: u16 = match cfg!(target_arch = "aarch64") {
    true => abi::EM_AARCH64,
    false => abi::EM_X86_64,
};

const HEADER_BYTES: usize = 64;
/// Bounds what a damaged file can make us read.
const MOST_BYTES: usize = 64 << 10;

#[derive(Debug, Default)]
pub(super) struct Elf {
    /// A static program has none, and nor has a library.
    pub interpreter: Option<PathBuf>,
    pub needed: Vec<OsString>,
    pub rpath: Option<OsString>,
    pub runpath: Option<OsString>,
}

impl Elf {
    pub fn read(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let segments = segments(&file)?;
        let of_kind = |kind| segments.iter().find(|segment| segment.p_type == kind);
        let mut elf = Self::default();
        if let Some(segment) = of_kind(abi::PT_INTERP) {
            elf.interpreter = Some(string(&file, segment.p_offset)?.into());
        }
        let Some(dynamic) = of_kind(abi::PT_DYNAMIC) else {
            return Some(elf);
        };
        let tags = bytes(&file, dynamic.p_offset, dynamic.p_filesz as usize)?;
        let tags = DynamicTable::new(NativeEndian, Class::ELF64, &tags);
        let tags = || tags.iter().take_while(|tag| tag.d_tag != DT_NULL);
        let address = tags().find(|tag| tag.d_tag == DT_STRTAB)?.d_ptr();
        let strings = segments.iter().find_map(|it| offset_of(address, it))?;
        for tag in tags() {
            let text = || string(&file, strings.checked_add(tag.d_val())?);
            match tag.d_tag {
                DT_NEEDED => elf.needed.push(text()?),
                DT_RPATH => elf.rpath = Some(text()?),
                DT_RUNPATH => elf.runpath = Some(text()?),
                _ => {}
            }
        }
        Some(elf)
    }
}

fn offset_of(address: u64, segment: &ProgramHeader) -> Option<u64> {
    let within = address.checked_sub(segment.p_vaddr)?;
    let holds = segment.p_type == abi::PT_LOAD && within < segment.p_filesz;
    segment.p_offset.checked_add(within).filter(|_| holds)
}

fn segments(file: &File) -> Option<Vec<ProgramHeader>> {
    let header = bytes(file, 0, HEADER_BYTES)?;
    let (ident, tail) = header.split_at(abi::EI_NIDENT);
    let header = FileHeader::<NativeEndian>::parse_tail(parse_ident(ident).ok()?, tail).ok()?;
    if (header.class, header.e_machine) != (Class::ELF64, MACHINE) {
        return None;
    }
    let length = usize::from(header.e_phnum) * size_of::<Elf64_Phdr>();
    let table = bytes(file, header.e_phoff, length)?;
    let table = SegmentTable::new(NativeEndian, Class::ELF64, &table);
    Some(table.iter().collect())
}

fn bytes(file: &File, offset: u64, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length.min(MOST_BYTES)];
    file.read_exact_at(&mut bytes, offset).ok()?;
    Some(bytes)
}

fn string(file: &File, offset: u64) -> Option<OsString> {
    [256, MOST_BYTES].into_iter().find_map(|most| {
        let mut bytes = vec![0; most];
        let count = file.read_at(&mut bytes, offset).ok()?;
        bytes.truncate(memchr::memchr(0, &bytes[..count])?);
        Some(OsString::from_vec(bytes))
    })
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;

    use nix::sys::memfd::{MFdFlags, memfd_create};

    use super::*;

    #[test]
    fn a_program_names_its_loader_and_the_c_library() {
        let shell = Elf::read("/bin/sh".as_ref()).unwrap();
        assert!(shell.interpreter.unwrap().exists());
        assert!(shell.needed.contains(&"libc.so.6".into()));
    }

    #[test]
    fn no_damage_to_the_headers_is_a_panic() {
        let whole = std::fs::read("/bin/sh").unwrap();
        let file = File::from(memfd_create("damaged", MFdFlags::MFD_CLOEXEC).unwrap());
        let path = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
        file.write_all_at(&whole, 0).unwrap();
        let mut refused = 0;
        for at in (0..1024).step_by(4) {
            file.write_all_at(&[0xff; 8], at as u64).unwrap();
            refused += usize::from(Elf::read(&path).is_none());
            file.write_all_at(&whole[at..at + 8], at as u64).unwrap();
        }
        assert!((1..256).contains(&refused), "{refused}");
        file.set_len(100).unwrap();
        assert!(Elf::read(&path).is_none());
    }

    #[test]
    fn fuzz_programs() {
        // One segment loads the whole file, in which four tags and their strings follow the headers.
        let mut sample = std::fs::read("/bin/sh").unwrap()[..HEADER_BYTES].to_vec();
        sample[56..58].copy_from_slice(&3_u16.to_ne_bytes());
        let words: [&[i64]; 4] = [
            &[abi::PT_LOAD.into(), 0, 0, 0, 320, 320, 8],
            &[abi::PT_INTERP.into(), 296, 296, 0, 4, 4, 1],
            &[abi::PT_DYNAMIC.into(), 232, 232, 0, 64, 64, 8],
            &[DT_STRTAB, 296, DT_NEEDED, 4, DT_RUNPATH, 9, DT_NULL, 0],
        ];
        sample.extend(words.concat().into_iter().flat_map(i64::to_ne_bytes));
        sample.extend(b"/ld\0a.so\0$ORIGIN\0");
        fuzz::Fuzzer::new([sample]).file(|path| Elf::read(path)?.needed.first().map(drop));
    }
}
