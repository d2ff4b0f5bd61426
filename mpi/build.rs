//! Compiles the arithmetic on numbers that Rust has no type for.

fn main() {
    const SOURCES: [&str; 2] = ["src/datatype/long_double.c", "src/op/wide.c"];
    const HEADER: &str = "src/datatype/long_double.h";
    for path in SOURCES.into_iter().chain([HEADER]) {
        println!("cargo::rerun-if-changed={path}");
    }
    cc::Build::new()
        .files(SOURCES)
        .flag("-ffp-contract=off")
        .flag("-fvisibility=hidden")
        .compile("muster_wide");
}
