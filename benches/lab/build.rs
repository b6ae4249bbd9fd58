//! Links in the simulated clock.

fn main() {
    println!("cargo::rerun-if-changed=src/clock.c");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // An object file, as the linker would pass over a library whose symbols libc has too.
        for object in cc::Build::new().file("src/clock.c").compile_intermediates() {
            println!("cargo::rustc-link-arg-bin=outage-lab={}", object.display());
        }
    }
}
