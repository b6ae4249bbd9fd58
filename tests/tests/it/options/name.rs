use cb_core::testing::sandbox;
use cb_core::{Breaker, State, circuit_breaker, registry};
use cb_tests::{Error, breaker, now, play, snapshot};

#[circuit_breaker]
fn free() -> Result<(), Error> {
    Err(Error::Down)
}

struct Client;

impl Client {
    #[circuit_breaker]
    async fn get<T>(&self, value: T) -> Result<T, Error> {
        Ok(value)
    }
}

#[test]
fn the_default_name_is_the_full_path_shared_by_instances_and_instantiations() {
    let _sandbox = sandbox();
    free().unwrap_err();
    assert_eq!((now(Client.get(1)), now(Client.get("a"))), (Ok(1), Ok("a")));
    assert_eq!(snapshot("it::options::name::free").calls, 1);
    assert_eq!(snapshot("it::options::name::Client::get").calls, 2);
}

#[test]
fn unnamed_functions_with_one_path_have_a_breaker_each() {
    let _sandbox = sandbox();
    {
        #[circuit_breaker(threshold = 1)]
        fn twin() -> Result<(), Error> {
            Err(Error::Down)
        }
        twin().unwrap_err();
    }
    {
        #[circuit_breaker(threshold = 2)]
        fn twin() -> Result<(), Error> {
            Ok(())
        }
        assert_eq!(twin(), Ok(()));
    }
}

#[test]
fn one_name_is_one_breaker_with_its_settings_before_the_function_that_states_them_is_called() {
    #[circuit_breaker(name = "name.shared")]
    fn silent() -> Result<(), Error> {
        Err(Error::Down)
    }

    #[circuit_breaker(name = "name.shared", threshold = 2)]
    fn stating() -> Result<(), Error> {
        Ok(())
    }

    let _sandbox = sandbox();
    assert_eq!(snapshot("name.shared").settings.threshold, Some(2));
    silent().unwrap_err();
    play(&Breaker::builder("name.shared").register().unwrap(), "F");
    assert!(matches!(stating(), Err(Error::Breaker(_))));
}

#[test]
fn a_built_breaker_stays_out_of_the_registry() {
    let _sandbox = sandbox();
    let own = Breaker::builder("name.own").threshold(1).build().unwrap();
    assert!(registry().get("name.own").is_none());
    Breaker::builder("name.own").register().unwrap();
    play(&own, "F");
    assert_eq!(breaker("name.own").state(), State::Closed);
}

#[test]
fn snapshots_are_sorted_by_name_and_key() {
    let _sandbox = sandbox();
    for (name, key) in [("sorted.b", "2"), ("sorted.a", "9"), ("sorted.b", "1")] {
        play(&Breaker::builder(name).register().unwrap().keyed(key), "S");
    }
    let listed: Vec<_> = (registry().snapshots().into_iter())
        .filter_map(|seen| {
            Some(seen.name.strip_prefix("sorted.")?.to_owned() + &seen.key.unwrap_or_default())
        })
        .collect();
    assert_eq!(listed, ["a", "a9", "b", "b1", "b2"]);
}
