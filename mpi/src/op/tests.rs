//! Every kernel that is written in Rust, on every instruction set here, against scalar arithmetic.
//! The C programs under `tests/mpi` check those that are written in C.

use super::kernel::Vectors;
use super::{Kernel, Op};
use crate::datatype::predefined::{self, Family, Format, Predefined};

/// Enough bytes for several groups of lanes and an odd rest, whatever the element's size.
const COUNT: usize = 203;

/// A value of any type, exactly: the operands are small enough for `f32`, or are integers.
fn load(row: &Predefined, bytes: &[u8]) -> i128 {
    match (row.format, bytes.len()) {
        (Format::Ieee, 4) => f32::from_ne_bytes(bytes.try_into().unwrap()) as i128,
        (Format::Ieee, _) => f64::from_ne_bytes(bytes.try_into().unwrap()) as i128,
        (format, len) => {
            let is_negative = format == Format::Signed && bytes[len - 1] >= 0x80;
            let mut wide = [if is_negative { 0xff } else { 0 }; 16];
            wide[..len].copy_from_slice(bytes);
            i128::from_le_bytes(wide)
        }
    }
}

fn store(row: &Predefined, value: i128) -> Vec<u8> {
    match (row.format, row.scalar_size()) {
        (Format::Ieee, 4) => (value as f32).to_ne_bytes().into(),
        (Format::Ieee, _) => (value as f64).to_ne_bytes().into(),
        (_, len) => value.to_le_bytes()[..len].into(),
    }
}

/// The types of the numbers in one element.
fn scalars(row: &'static Predefined) -> Vec<&'static Predefined> {
    match row.members() {
        Some(members) => members.iter().map(|member| member.row().unwrap()).collect(),
        None => vec![row; usize::from(row.size) / row.scalar_size()],
    }
}

fn decode(row: &'static Predefined, mut bytes: &[u8]) -> Vec<Vec<i128>> {
    let mut number = |row: &Predefined| load(row, bytes.split_off(..row.scalar_size()).unwrap());
    (0..COUNT)
        .map(|_| scalars(row).into_iter().map(&mut number).collect())
        .collect()
}

fn encode(row: &'static Predefined, elements: impl Iterator<Item = Vec<i128>>) -> Vec<u8> {
    let numbers = elements.flat_map(|element| scalars(row).into_iter().zip(element));
    numbers.flat_map(|(row, value)| store(row, value)).collect()
}

/// Small numbers, so that zeros and ties are common, and for integers also any bits at all.
fn operand(row: &'static Predefined, mut state: u128) -> Vec<u8> {
    let mut number = |row: &Predefined| {
        state = state
            .wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645)
            .wrapping_add(1);
        let is_small = row.format == Format::Ieee || state >> 127 == 0;
        if is_small {
            (state >> 64) as i128 % 7 - 3
        } else {
            state.rotate_left(64) as i128
        }
    };
    encode(
        row,
        (0..COUNT).map(|_| scalars(row).into_iter().map(&mut number).collect()),
    )
}

fn model(op: &Op, left: &[i128], right: &[i128]) -> Vec<i128> {
    match (format!("{op:?}").as_str(), left, right) {
        ("MPI_SUM", &[a], &[b]) => vec![a.wrapping_add(b)],
        ("MPI_PROD", &[a], &[b]) => vec![a.wrapping_mul(b)],
        ("MPI_MIN", &[a], &[b]) => vec![a.min(b)],
        ("MPI_MAX", &[a], &[b]) => vec![a.max(b)],
        ("MPI_BAND", &[a], &[b]) => vec![a & b],
        ("MPI_BOR", &[a], &[b]) => vec![a | b],
        ("MPI_BXOR", &[a], &[b]) => vec![a ^ b],
        ("MPI_LAND", &[a], &[b]) => vec![(a != 0 && b != 0).into()],
        ("MPI_LOR", &[a], &[b]) => vec![(a != 0 || b != 0).into()],
        ("MPI_LXOR", &[a], &[b]) => vec![((a == 0) != (b == 0)).into()],
        ("MPI_SUM", &[a, b], &[c, d]) => vec![a + c, b + d],
        ("MPI_PROD", &[a, b], &[c, d]) => vec![a * c - b * d, a * d + b * c],
        ("MPI_MINLOC", _, _) => left.min(right).to_vec(),
        ("MPI_MAXLOC", &[a, i], &[b, j]) if a == b => vec![a, i.min(j)],
        ("MPI_MAXLOC", _, _) => left.max(right).to_vec(),
        (name, ..) => panic!("{name} has a kernel for elements like {left:?}"),
    }
}

/// The results with `out` apart from the operands, and in place of each, all at odd addresses.
fn results(kernel: Kernel, left: &[u8], right: &[u8]) -> [Vec<u8>; 3] {
    let len = left.len();
    [0, 1, 2].map(|out| {
        let mut memory = [&[0], left, right, &vec![0; len]].concat();
        let start = memory.as_mut_ptr();
        let part = |index: usize| start.wrapping_add(1 + index * len);
        // SAFETY: `memory` has three parts of `len` bytes, and `out` is one of them.
        unsafe { kernel.run(part(0), part(1), part(out), len) };
        memory[1 + out * len..][..len].to_vec()
    })
}

fn ops() -> impl Iterator<Item = Op> {
    (0..0x40).filter_map(Op::from_code)
}

#[test]
fn kernels_agree_with_scalar_arithmetic_on_every_instruction_set() {
    let mut sets = vec![Vectors::Baseline];
    #[cfg(target_arch = "x86_64")]
    sets.extend(
        [Vectors::Avx2, Vectors::Avx512]
            .into_iter()
            .filter(|&set| set <= Vectors::widest()),
    );
    let mut checked = 0;
    for datatype in predefined::all() {
        let row = datatype.row().unwrap();
        let is_in_c = |row: &Predefined| {
            matches!(
                (row.format, row.scalar_size()),
                (Format::LongDouble, _) | (Format::Ieee, 2 | 16)
            )
        };
        if is_in_c(scalars(row)[0]) {
            continue;
        }
        let (left, right) = (operand(row, 1), operand(row, 2));
        for (op, kernel) in ops().filter_map(|op| Some((op.clone(), op.kernel(&datatype)?))) {
            let pairs = decode(row, &left).into_iter().zip(decode(row, &right));
            let expected = decode(row, &encode(row, pairs.map(|(a, b)| model(&op, &a, &b))));
            let baseline = results(
                Kernel {
                    vectors: Vectors::Baseline,
                    ..kernel
                },
                &left,
                &right,
            );
            assert_eq!(
                decode(row, &baseline[0]),
                expected,
                "{op:?} on {datatype:?}"
            );
            for &vectors in &sets {
                for result in results(Kernel { vectors, ..kernel }, &left, &right) {
                    assert_eq!(
                        result, baseline[0],
                        "{op:?} on {datatype:?} with {vectors:?}"
                    );
                }
            }
            checked += 1;
        }
    }
    assert!(checked > 300, "only {checked} kernels were found");
}

#[test]
fn each_family_of_types_has_the_operations_that_the_standard_gives_it() {
    for datatype in predefined::all() {
        let expected = match datatype.row().unwrap().family {
            Family::CInteger => "SUM MIN MAX PROD BAND BOR BXOR LAND LOR LXOR",
            Family::FortranInteger => "SUM MIN MAX PROD BAND BOR BXOR",
            Family::Floating => "SUM MIN MAX PROD",
            Family::Complex => "SUM PROD",
            Family::Logical => "LAND LOR LXOR",
            Family::Byte => "BAND BOR BXOR",
            Family::Pair => "MINLOC MAXLOC",
            Family::Opaque => "",
        };
        let allowed = ops().filter(|op| op.check(&datatype).is_ok());
        let names: Vec<String> = allowed
            .map(|op| format!("{op:?}").replace("MPI_", ""))
            .collect();
        let is_half = datatype.row().unwrap().format == Format::Ieee
            && datatype.row().unwrap().scalar_size() == 2;
        // An older C compiler has no 16-bit floating-point type.
        if !(is_half && names.is_empty()) {
            assert_eq!(names.join(" "), expected, "{datatype:?}");
        }
    }
}
