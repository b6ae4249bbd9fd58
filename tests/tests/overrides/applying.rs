use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;

use cb_core::testing::sandbox;
use cb_core::{Breaker, Overrides, Settings, State, Window, registry};
use cb_tests::{eventually, play, secs};

use crate::{apply, refusal, register, settings};

#[tokio::test(start_paused = true)]
async fn open_circuit_keeps_its_time_left_and_its_totals() {
    let sandbox = sandbox();
    let db = Breaker::builder("db").cooldown(secs(30)).register().unwrap();
    play(&db, "S FFFFF");
    sandbox.advance(secs(10));

    apply("breakers.db.cooldown = '1s'").unwrap();
    let snapshot = db.snapshot();
    assert_eq!((snapshot.state, snapshot.retry_after), (State::Open, Some(secs(20))));
    assert_eq!((snapshot.successes, snapshot.failures), (1, 5));

    sandbox.advance(secs(20));
    play(&db, "F");
    assert_eq!(db.retry_after(), Some(secs(1)));
}

#[test]
fn deleted_line_returns_to_what_the_code_states() {
    let _sandbox = sandbox();
    Breaker::builder("db").threshold(3).register().unwrap();
    apply("[breakers.db]\nthreshold = 9\nprobes = 2").unwrap();
    assert_eq!((settings("db").threshold, settings("db").probes), (Some(9), 2));
    apply("[breakers.db]\nprobes = 2").unwrap();
    assert_eq!((settings("db").threshold, settings("db").probes), (Some(3), 2));
    apply("").unwrap();
    assert_eq!(settings("db").probes, 1);
}

#[test]
fn one_mistake_changes_nothing() {
    let _sandbox = sandbox();
    register("a");
    register("b");
    apply("breakers.a.probes = 2").unwrap();
    for mistake in ["b.window = 5", "c.probes = 1", "b.probes = 0"] {
        refusal(&format!("breakers.a.probes = 3\nbreakers.{mistake}"));
        assert_eq!((settings("a").probes, settings("b")), (2, Settings::default()));
    }
}

#[test]
fn later_source_wins_setting_by_setting() {
    let _sandbox = sandbox();
    register("db");
    let file =
        Overrides::from_toml("[breakers.db]\nprobes = 2\nthreshold = 7\nwindow = 20").unwrap();
    let env = [("CB_DB_THRESHOLD", "8"), ("CB_DB_FAILURE_RATE", "40%")];
    registry().apply(file.merge(Overrides::from_vars("CB_", env).unwrap())).unwrap();
    let db = settings("db");
    assert_eq!((db.probes, db.threshold, db.window), (2, Some(8), Window::Calls(20)));
}

#[test]
fn only_off_turns_a_rule_off() {
    let _sandbox = sandbox();
    register("plain");
    Breaker::builder("rated").failure_rate(50.0).window(20).min_calls(5).register().unwrap();
    Breaker::builder("both").failure_rate(50.0).threshold(9).register().unwrap();
    for (name, options, rules) in [
        ("plain", "failure_rate = '30%'", ("auto", Some(30.0))),
        ("plain", "failure_rate = '30%'\nthreshold = 'off'", ("off", Some(30.0))),
        ("plain", "threshold = 'off'", ("off", None)),
        ("rated", "failure_rate = '30%'", ("off", Some(30.0))),
        ("rated", "threshold = 2", ("2", Some(50.0))),
        ("rated", "failure_rate = 'off'", ("auto", None)),
        ("both", "failure_rate = 'off'", ("9", None)),
    ] {
        apply(&format!("[breakers.{name}]\n{options}")).unwrap();
        assert_eq!(
            (
                &*settings(name).get(cb_core::Setting::Threshold).unwrap().to_string(),
                settings(name).failure_rate
            ),
            rules,
            "{name}: {options}"
        );
    }
}

#[test]
fn misfit_with_the_code_is_blamed_on_the_override() {
    let _sandbox = sandbox();
    Breaker::builder("db")
        .max_cooldown(secs(60))
        .failure_rate(50.0)
        .min_calls(20)
        .register()
        .unwrap();
    for (option, start) in [
        ("cooldown = '2m'", "line 3: breaker `db`, option `cooldown`: `max_cooldown` is below"),
        ("window = 10", "line 3: breaker `db`, option `window`: `min_calls` is above"),
        ("max_wait = '1s'", "line 3: breaker `db`, option `max_wait`: `max_wait` needs"),
    ] {
        let error = refusal(&format!("[breakers.db]\nprobes = 2\n{option}"));
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn settings_registered_later_stay_under_the_overrides_and_must_fit_them() {
    let _sandbox = sandbox();
    register("db");
    apply("breakers.db.cooldown = '2m'").unwrap();
    let error = Breaker::builder("db").max_cooldown(secs(60)).register().unwrap_err();
    assert!(error.to_string().starts_with("line 1: breaker `db`, option `cooldown`"), "{error}");

    Breaker::builder("db").cooldown(secs(1)).probes(4).register().unwrap();
    assert_eq!((settings("db").cooldown, settings("db").probes), (secs(120), 4));
}

#[test]
fn overrides_reach_old_and_new_keys() {
    let _sandbox = sandbox();
    let api = register("api");
    let old = api.keyed("old");
    apply("breakers.api.threshold = 1").unwrap();
    for keyed in [old, api.keyed("new")] {
        play(&keyed, "F");
        assert_eq!(keyed.state(), State::Open);
    }
}

#[test]
fn bulkhead_can_be_added_and_removed_around_calls_in_flight() {
    let _sandbox = sandbox();
    let db = register("db");
    let before = db.try_acquire().unwrap();
    apply("breakers.db.max_concurrent = 1").unwrap();
    let inside = db.try_acquire().unwrap();
    assert!(db.try_acquire().is_err());
    apply("breakers.db.max_concurrent = 'off'").unwrap();
    play(&db, "S");
    drop((before, inside));
    assert_eq!(db.snapshot().in_flight, 0);
}

#[test]
fn listener_may_apply() {
    let _sandbox = sandbox();
    let db = register("db");
    let (sender, applied) = mpsc::channel();
    let _subscription =
        registry().subscribe(move |_| sender.send(apply("breakers.db.probes = 3")).unwrap());
    play(&db, "FFFFF");
    assert_eq!(applied.try_recv(), Ok(Ok(())));
    assert_eq!(settings("db").probes, 3);
}

#[test]
fn totals_stay_exact_while_overrides_change() {
    let _sandbox = sandbox();
    let db = register("db");
    let done = AtomicBool::new(false);
    let made: u64 = std::thread::scope(|scope| {
        let caller = || {
            let running = std::iter::repeat_n((), usize::MAX).take_while(|()| !done.load(Relaxed));
            running.map(|()| u64::from(db.call(|| Ok::<_, ()>(())).is_ok())).sum::<u64>()
        };
        let callers = [scope.spawn(caller), scope.spawn(caller)];
        eventually(|| db.snapshot().calls > 0);
        let options =
            ["failure_rate = '10%'", "max_concurrent = 8", "slow_call = '1h'", "probes = 2"];
        let rounds = options.iter().cycle().take(400);
        let applied =
            rounds.map(|option| format!("breakers.db.{option}")).try_for_each(|text| apply(&text));
        done.store(true, Relaxed);
        applied.unwrap();
        callers.into_iter().map(|caller| caller.join().unwrap()).sum()
    });
    let snapshot = db.snapshot();
    assert_eq!((snapshot.calls, snapshot.successes, snapshot.in_flight), (made, made, 0));
}
