//! A breaker and a naive reference model get the same events, and must agree.

mod cases;
mod reference;
mod self_tuning;

use cases::{NAME, Step, settings, steps};
use cb_core::{Breaker, Mode, Outcome, Overrides, Permit, State, registry};
use cb_tests::{Heard, millis, paused, secs, totals};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use reference::{CENTURY, Reference};
use self_tuning::Watched;
use tokio::time::advance;

struct Pair {
    breaker: Breaker,
    heard: Heard,
    model: Reference,
    permits: Vec<(usize, Permit)>,
    started: usize,
}

impl Pair {
    fn new(breaker: Breaker) -> Self {
        let (heard, model) = (Heard::from(&breaker), Reference::new(breaker.clone()));
        Self { breaker, heard, model, permits: Vec::new(), started: 0 }
    }

    async fn play(&mut self, steps: &[Step]) {
        for step in steps {
            match *step {
                Step::Calls(outcome, calls) => {
                    for _ in 0..calls {
                        if let Some(call) = self.start() {
                            self.finish(call, outcome);
                        }
                    }
                }
                Step::Start => {
                    let call = self.start();
                    self.permits.extend(call);
                }
                Step::Finish(..) if self.permits.is_empty() => {}
                Step::Finish(which, outcome) => {
                    let call = self.permits.remove(which.index(self.permits.len()));
                    self.finish(call, outcome);
                }
                Step::Wait(seconds) => {
                    advance(secs(seconds)).await;
                    self.model.now += secs(seconds);
                }
                Step::Look => self.compare(),
                Step::SetMode(mode) => {
                    self.model.catch_up();
                    self.breaker.set_mode(mode);
                    self.model.set_mode(mode);
                }
                Step::Reset => {
                    self.model.catch_up();
                    self.breaker.reset();
                    self.model.reset();
                }
            }
        }
        self.compare();
    }

    fn start(&mut self) -> Option<(usize, Permit)> {
        self.model.catch_up();
        self.started += 1;
        let answer = self.breaker.try_acquire();
        self.model.start(self.started, answer.is_ok());
        let permit = answer.inspect_err(|error| assert!(error.retry_after().unwrap() > secs(0)));
        Some((self.started, permit.ok()?))
    }

    fn finish(&mut self, (id, permit): (usize, Permit), outcome: Outcome) {
        self.model.catch_up();
        permit.record(outcome);
        self.model.finish(id, outcome);
    }

    fn compare(&mut self) {
        self.model.catch_up();
        let (model, state, seen) = (&self.model, self.breaker.state(), self.breaker.snapshot());
        assert_eq!((state, seen.state, seen.mode), (model.state, model.state, model.mode));
        assert_eq!((totals(&self.breaker), seen.slow), (model.totals, model.slow));
        assert_eq!(
            (seen.consecutive_failures, seen.retry_after.is_some()),
            (model.streak(), model.refuses())
        );
        let heard = self.heard.lines();
        assert_eq!(
            heard.iter().map(|line| line.trim_start_matches("key ")).collect::<Vec<_>>(),
            model.transitions
        );
        assert_eq!(seen.transitions.total(), model.transitions.len() as u64);
        if state == State::Closed {
            assert_eq!(seen.failure_rate, model.rate());
        }
        if let Some(left) = model.time_left() {
            assert_eq!(seen.retry_after.unwrap().min(CENTURY / 2), left.min(CENTURY / 2));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_breaker_follows_the_rules(builder in settings(), steps in steps(200)) {
        paused(async { Pair::new(builder.build().unwrap()).play(&steps).await });
    }

    #[test]
    fn a_keyed_breaker_follows_the_rules(builder in settings(), steps in steps(200)) {
        paused(async { Pair::new(builder.build().unwrap().keyed("key")).play(&steps).await });
    }

    #[test]
    fn a_breaker_with_no_options_keeps_within_its_bounds(steps in steps(200), is_keyed: bool) {
        paused(async {
            let breaker = Breaker::builder(NAME).build().unwrap();
            Watched::new(if is_keyed { breaker.keyed("key") } else { breaker }).play(&steps).await;
        });
    }

    #[test]
    fn new_settings_keep_the_state_the_totals_and_the_time_left_open(
        before in steps(40),
        builder in settings(),
        after in steps(100),
    ) {
        paused(async {
            let breaker = Breaker::builder(NAME).register().unwrap();
            let stated = [("CB_MODEL_THRESHOLD", "5"), ("CB_MODEL_COOLDOWN", "12s")];
            registry().apply(Overrides::from_vars("CB_", stated).unwrap()).unwrap();
            let mut pair = Pair::new(breaker);
            pair.play(&before).await;
            builder.register().unwrap();
            registry().apply(Overrides::default()).unwrap();
            pair.model.reconfigure();
            pair.play(&after).await;
        });
    }

    #[test]
    fn a_slow_call_is_counted_once_after_the_limit_and_by_a_quarter_more(
        events in proptest::collection::vec((0..150_u64, any::<Option<prop::sample::Index>>()), 0..100),
    ) {
        paused(async {
            let breaker = Breaker::builder(NAME).slow_call(secs(1)).build().unwrap();
            breaker.set_mode(Mode::ForcedClosed);
            let (mut now, mut running, mut in_time, mut late) = (0, Vec::<(u64, Permit)>::new(), 0, 0);
            for (wait, finishing) in events {
                advance(millis(wait)).await;
                now += wait;
                running.push((now, breaker.try_acquire().unwrap()));
                if let Some(which) = finishing {
                    let (started, permit) = running.remove(which.index(running.len()));
                    permit.record(Outcome::Success);
                    *if now - started > 1000 { &mut late } else { &mut in_time } += 1;
                }
                let older_than = |age| running.iter().filter(|(started, _)| now - started > age).count() as u64;
                let seen = breaker.snapshot();
                assert!((late + older_than(1250)..=late + older_than(1000)).contains(&seen.slow));
                assert_eq!((seen.successes, seen.failures), (in_time, seen.slow));
            }
        });
    }
}
