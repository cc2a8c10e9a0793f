//! Pins what the compiler says when the attributes are misused.

#[test]
fn each_mistake_gets_its_own_advice() {
    trybuild::TestCases::new().compile_fail("tests/misuse/mistakes.rs");
}
