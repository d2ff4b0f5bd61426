//! Compiles the arithmetic on numbers that Rust has no type for.

fn main() {
    const SOURCE: &str = "src/op/wide.c";
    println!("cargo::rerun-if-changed={SOURCE}");
    cc::Build::new()
        .file(SOURCE)
        .flag("-ffp-contract=off")
        .flag("-fvisibility=hidden")
        .compile("muster_wide");
}
