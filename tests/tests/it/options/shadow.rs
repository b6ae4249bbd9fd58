use cb_core::{Breaker, ErrorKind, Mode, Outcome, State};
use cb_tests::{async_ways, now, paused, play, secs, totals, ways};
use tokio::time::advance;

#[test]
fn the_circuit_decides_and_reports_but_every_call_runs() {
    ways!([shadow = true, threshold = 2, cooldown = secs(30)]).check(async |way| {
        assert_eq!(way.run("FFFSS").await, "FFFSS");
        let seen = way.breaker.snapshot();
        assert_eq!((seen.state, seen.would_reject), (State::Open, 3));
        assert_eq!(totals(&way.breaker), [0, 2, 3, 0, 0], "those three are no evidence");
        assert_eq!(way.breaker.retry_after(), None);
        now(way.breaker.ready());
        advance(secs(30)).await;
        way.run("S").await;
        assert_eq!(way.breaker.state(), State::Closed);
    });
}

#[test]
fn no_fallback_answers_and_no_retry_is_lost() {
    ways!([shadow = true, threshold = 1], [retries = 2, backoff = secs(0)], fallback = 0).check(
        async |way| {
            assert_eq!([way.attempts("FFS").await, way.attempts("FFS").await], [('S', 3); 2]);
            assert_eq!((way.breaker.state(), way.breaker.snapshot().fallbacks), (State::Open, 0));
        },
    );
}

#[test]
fn the_rate_limit_and_the_bulkhead_only_report_too() {
    let builder = || Breaker::builder("shadow").shadow(true);
    for builder in [builder().rate_limit(2, secs(3600)), builder().max_concurrent(2)] {
        let breaker = builder.build().unwrap();
        for permit in [(); 5].map(|()| breaker.try_acquire().unwrap()) {
            permit.record(Outcome::Success);
        }
        let seen = breaker.snapshot();
        assert_eq!((seen.would_reject, seen.in_flight, totals(&breaker)), (3, 0, [2, 0, 3, 0, 0]));
    }
}

#[test]
fn a_call_that_would_have_had_its_turn_in_time_neither_waits_nor_counts() {
    paused(async {
        let builder =
            Breaker::builder("shadow").shadow(true).rate_limit(2, secs(1)).max_wait(secs(2));
        let breaker = builder.build().unwrap();
        for _ in 0..10 {
            now(breaker.call_async(async { Ok::<_, ()>(()) })).unwrap();
        }
        assert_eq!(breaker.snapshot().would_reject, 4);
    });
    async_ways!([shadow = true, max_concurrent = 1, max_wait = secs(5)]).check(async |way| {
        let _place = way.breaker.try_acquire().unwrap();
        assert_eq!(now(way.run("SS")), "SS");
        play(&way.breaker, "S");
        let seen = way.breaker.snapshot();
        assert_eq!((seen.would_reject, seen.in_flight), (1, 1), "a permit never queues");
    });
}

#[test]
fn forced_open_still_rejects() {
    ways!([shadow = true]).check(async |way| {
        way.breaker.set_mode(Mode::ForcedOpen);
        assert_eq!(way.run("S").await, "o");
        assert_eq!(way.breaker.try_acquire().unwrap_err().kind(), ErrorKind::Open);
        assert_eq!(way.breaker.snapshot().would_reject, 0);
    });
}
