//! Whatever is written between the parentheses, the macro answers with code or an error.

use proc_macro2::TokenStream;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use quote::quote;

use super::names::OPTIONS;
use super::{Options, Value};

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "0", "5", "-1", "0.5", "1e999", "5u8", "30s", "0xFFFFFFFFF", "true", "'a'", "b\"1s\"", "50%",
    "\"\"", "\"%\"", "\"NaN%\"", "\"50%\"", "\"30s\"", "\"failure\"", "\"calls\"", "\"{id}\"",
    "\"18446744073709551615s 1000ms\"", "\"18446744073709551615s 999999999ns 1ns\"",
    "\"auto\"", "\"off\"", "\"20/s\"", "\"0/0s\"", "\"/\"", "\"5/100ms\"", "20 / s", "false",
    "LIMIT", "id", "r#fn", "self", "self.0", "Self::cached", "<T as U>::V", "f(id)", "format!(\"{id}\")",
    "|| 0", "|_| Ok(0)", "|a, b| a", "async |cause| f(cause).await", "|(a, _)| { a }", "()", "..",
];

fn option() -> impl Strategy<Value = String> {
    let known = select(OPTIONS).prop_map(|(option, ..)| option.to_owned());
    let name = prop_oneof![20 => known, 1 => "(r#)?[a-zé_]{1,12}"];
    let joint = prop_oneof![20 => Just("="), 1 => select(&["", ":", "==", ","][..])];
    let value = prop_oneof![
        8 => select(VALUES).prop_map(str::to_owned),
        2 => r#""([0-9]{0,21}(\.[0-9]{0,12})? ?(ns|µs|ms|s|m|h|d|M|y|%|x)? ?){1,3}""#,
        1 => any::<String>().prop_map(|text| format!("{text:?}")),
        1 => r"[-+|&<>.,:;=!#?a0 ]{0,6}",
    ];
    (name, joint, value).prop_map(|(name, joint, value)| format!("{name} {joint} {value}"))
}

proptest! {
    #![proptest_config(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_options_give_a_function_or_one_error(options in prop::collection::vec(option(), 0..3)) {
        // The compiler refuses what does not lex before any macro runs.
        let Ok(options) = options.join(", ").parse::<TokenStream>() else {
            return Err(TestCaseError::reject("not tokens"));
        };
        let item = quote!(async fn fetch(&mut self, id: u32) -> Result<u32, E> { self.get(id) });
        match syn::parse2(options).and_then(|options| crate::protect(&options, item)) {
            Ok(code) => prop_assert!(syn::parse2::<syn::ItemFn>(code.clone()).is_ok(), "{code}"),
            Err(error) => prop_assert_eq!(error.into_iter().count(), 1),
        }
    }

    #[test]
    fn any_options_on_a_block_and_its_method_give_a_block_or_an_error(outer in option(), inner in option()) {
        let (Ok(outer), Ok(inner)) = (outer.parse::<TokenStream>(), inner.parse::<TokenStream>()) else {
            return Err(TestCaseError::reject("not tokens"));
        };
        let item = quote!(impl Client {
            pub fn ping(&self, id: u32) -> Result<u32, E> { self.get(id) }
            #[circuit_breaker(#inner)]
            pub async fn watch(&self, id: u32) -> Result<impl Stream<Item = Result<u32, E>>, E> { self.open(id) }
        });
        let code = crate::block::protect(syn::parse2(outer), crate::block::parse(&item).unwrap());
        prop_assert!(syn::parse2::<syn::File>(code.clone()).is_ok(), "{code}");
    }

    #[test]
    fn a_duration_keeps_its_value(minutes in 0..100_000_u64, millis in 0..100_000_u64) {
        let text = format!("{minutes}m {millis}ms");
        let options: Options = syn::parse2(quote!(cooldown = #text))?;
        let expected = std::time::Duration::from_millis(minutes * 60_000 + millis);
        prop_assert!(options.settings().any(|setting| matches!(setting.value, Value::Time(time) if *time == expected)));
    }
}
