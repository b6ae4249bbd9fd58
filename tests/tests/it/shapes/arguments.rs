use std::fmt::Display;

use cb_core::testing::sandbox;
use cb_core::{Mode, circuit_breaker};
use cb_tests::{Error, Script, breaker, now};

#[derive(Clone)]
struct Point {
    x: u8,
    y: u8,
}

#[test]
fn mut_wildcard_raw_and_cfg_arguments_reach_the_body_and_the_fallback() {
    #[circuit_breaker(name = "args.odd", fallback = other)]
    fn sum(
        mut a: u8,
        _: String,
        r#type: u8,
        _unused: u8,
        #[cfg(any())] absent: Missing,
        #[cfg(test)] b: u8,
    ) -> Result<u8, Error> {
        a += r#type;
        Ok(a + b)
    }

    #[circuit_breaker(name = "args.odd", retries = 1, fallback = other)]
    async fn sum_async(
        mut a: u8,
        _: String,
        r#type: u8,
        _unused: u8,
        #[cfg(any())] absent: Missing,
        #[cfg(test)] b: u8,
    ) -> Result<u8, Error> {
        a += r#type;
        Ok(a + b)
    }

    fn other(a: u8, text: String, b: u8, c: u8, d: u8) -> Result<u8, Error> {
        String::into_boxed_str(text)
            .parse::<u8>()
            .map(|n| n + a + b + c + d)
            .map_err(|_| Error::Down)
    }

    let _sandbox = sandbox();
    assert_eq!(sum(1, "100".into(), 2, 4, 8), Ok(11));
    assert_eq!(now(sum_async(1, "100".into(), 2, 4, 8)), Ok(11));
    breaker("args.odd").set_mode(Mode::ForcedOpen);
    assert_eq!(sum(1, "100".into(), 2, 4, 8), Ok(115));
    assert_eq!(now(sum_async(1, "100".into(), 2, 4, 8)), Ok(115));
}

#[test]
fn pattern_arguments_reach_a_fallback_function_whole() {
    #[circuit_breaker(name = "args.patterns", fallback = whole)]
    fn parts(
        (mut a, b): (u8, u8),
        Point { x, .. }: Point,
        [c, _]: [u8; 2],
        &(d, _): &(u8, [u8; 32]),
    ) -> Result<u8, Error> {
        a += b;
        Ok(a + x + c + d)
    }

    fn whole(
        pair: (u8, u8),
        Point { x, y }: Point,
        array: [u8; 2],
        last: &(u8, [u8; 32]),
    ) -> Result<u8, Error> {
        x.checked_add(pair.1 + y + array[1] + last.1[0]).ok_or(Error::Down)
    }

    let _sandbox = sandbox();
    let call = || parts((1, 2), Point { x: 4, y: 8 }, [16, 32], &(64, [128; 32]));
    assert_eq!(call(), Ok(87));
    breaker("args.patterns").set_mode(Mode::ForcedOpen);
    assert_eq!(call(), Ok(174));
}

#[test]
fn options_see_the_names_inside_a_pattern() {
    #[circuit_breaker(name = "args.named", key = x, fallback = |_| Ok(x + extra))]
    fn read(Point { x, .. }: Point, extra: u8) -> Result<u8, Error> {
        Ok(x)
    }

    let _sandbox = sandbox();
    assert_eq!(read(Point { x: 3, y: 0 }, 10), Ok(3));
    breaker("args.named").keyed("3").set_mode(Mode::ForcedOpen);
    assert_eq!(read(Point { x: 3, y: 0 }, 10), Ok(13));
}

#[test]
fn a_fallback_closure_may_mutate_a_mut_argument() {
    #[circuit_breaker(name = "args.mutated", fallback = |_| { list.push(9); Ok(list) })]
    fn same(mut list: Vec<u8>) -> Result<Vec<u8>, Error> {
        Ok(list)
    }

    let _sandbox = sandbox();
    assert_eq!(same(vec![1]), Ok(vec![1]));
    breaker("args.mutated").set_mode(Mode::ForcedOpen);
    assert_eq!(same(vec![1]), Ok(vec![1, 9]));
}

#[test]
fn generics_lifetimes_and_impl_trait_arguments_share_one_breaker() {
    #[circuit_breaker(name = "args.generic")]
    fn join<'a, T, const N: usize>(
        first: &'a str,
        _: &str,
        rest: [T; N],
        end: impl Display,
    ) -> Result<(&'a str, String), Error>
    where
        T: Display,
    {
        Ok((first, rest.map(|item| item.to_string()).concat() + &end.to_string()))
    }

    #[circuit_breaker(name = "args.generic")]
    async fn convert<T: Into<u64>, E: From<cb_core::BreakerError>>(
        value: T,
        more: impl Future<Output = u64>,
    ) -> Result<u64, E> {
        Ok(value.into() + more.await)
    }

    let _sandbox = sandbox();
    assert_eq!(join("a", "", [1, 2], '!'), Ok(("a", "12!".into())));
    assert_eq!(join("b", "", ["x"], 7), Ok(("b", "x7".into())));
    assert_eq!(now(convert::<_, String>(1_u8, async { 2 })), Ok(3));
    assert_eq!(breaker("args.generic").snapshot().successes, 3);
}

#[test]
fn retries_clone_only_the_arguments_that_the_body_mentions() {
    struct NotClone;

    #[circuit_breaker(retries = 2, backoff = "0s")]
    fn greet(
        script: &Script,
        name: impl Display + Clone,
        _guard: NotClone,
        log: &mut Vec<String>,
    ) -> Result<usize, Error> {
        log.push(format!("hello {name}"));
        script.answer()
    }

    let _sandbox = sandbox();
    let mut log = Vec::new();
    assert_eq!(greet(&Script::new("FS"), String::from("you"), NotClone, &mut log), Ok(2));
    assert_eq!(log, ["hello you", "hello you"]);
}

#[test]
fn functions_made_by_macro_rules_work() {
    macro_rules! endpoint {
        ($function:ident, $name:expr, $threshold:expr, $cooldown:literal, $argument:ident: $ty:ty => $output:ty, $body:block, $fallback:expr) => {
            #[circuit_breaker(name = $name, threshold = $threshold, cooldown = $cooldown, fallback = $fallback)]
            async fn $function($argument: $ty, value: u8) -> $output {
                let inner: $output = $body;
                inner.map(|inner| inner + value)
            }
        };
    }

    endpoint!(half, "args.macro", 1, "1m", value: u8 => Result<u8, Error>, { value.checked_sub(1).ok_or(Error::Down) }, |_| Ok(value));

    let _sandbox = sandbox();
    assert_eq!(now(half(3, 10)), Ok(12));
    assert_eq!(now(half(0, 10)), Err(Error::Down));
    assert_eq!(now(half(7, 10)), Ok(7));
}

#[test]
fn a_unit_struct_is_a_pattern_and_not_a_name() {
    struct Admin;

    #[circuit_breaker(name = "args.unit", fallback = refuse)]
    fn purge(Admin: Admin) -> Result<u8, Error> {
        Ok(1)
    }

    fn refuse(_: Admin) -> Result<u8, Error> {
        Err(Error::Declined)
    }

    let _sandbox = sandbox();
    assert_eq!(purge(Admin), Ok(1));
    breaker("args.unit").set_mode(Mode::ForcedOpen);
    assert_eq!(purge(Admin), Err(Error::Declined));
}
