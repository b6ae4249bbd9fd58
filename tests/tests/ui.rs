//! Each mistake in `ui/` gets one compile error, in the user's own code.
//!
//! After changing a message: `TRYBUILD=overwrite cargo test -p cb-tests --test ui`, and read the diff.

use std::fs;
use std::path::Path;

#[test]
fn each_mistake_gets_exactly_one_error_in_the_users_own_file() {
    // Dropping the cases compiles them, and fails unless each `.stderr` is what the compiler said.
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");

    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ui");
    let cases: Vec<_> = (fs::read_dir(folder).unwrap())
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .collect();
    assert!(cases.len() >= 40, "found only {} cases", cases.len());
    for case in cases {
        let output = fs::read_to_string(case.with_extension("stderr")).unwrap();
        let case = case.file_name().unwrap().display();
        let starting = |word| output.lines().filter(|line| line.starts_with(word)).count();
        assert_eq!((starting("error"), starting("warning")), (1, 0), "errors, warnings in {case}");
        let place = output.lines().find_map(|line| line.trim().strip_prefix("--> ")).unwrap();
        assert!(place.starts_with(&format!("tests/ui/{case}:")), "{case} points at {place}");
        // Excerpts of these differ with the toolchain's components and the versions of dependencies.
        assert!(!output.contains("$RUST") && !output.contains("$CARGO"), "{case} quotes a library");
    }
}
