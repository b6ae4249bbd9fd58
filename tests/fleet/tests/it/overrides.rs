//! A mode that comes from the overrides, in one process of a fleet.

use cb_core::{Mode, Overrides, State, registry};
use cb_fleet::{Peer, Redis, eventually, play, stated, throughout};

use crate::A_WHILE;

#[test]
#[ignore = "needs redis-server"]
fn an_overrides_mode_stays_local_and_yields_to_the_fleets_operator() {
    let redis = Redis::start("");
    let share = |breaker| Peer::share(redis.url(), breaker, false);
    let here = share(stated("overridden").register().unwrap());
    let there = share(stated("overridden").build().unwrap());
    eventually(|| here.is_in_sync() && there.is_in_sync());
    let set = |mode| {
        let overrides = Overrides::from_vars("CB_", [("CB_OVERRIDDEN_MODE", mode)]).unwrap();
        registry().apply(overrides).unwrap();
    };

    set("forced_open");
    throughout(A_WHILE, || {
        [here.breaker.state(), there.breaker.state()] == [State::Open, State::Closed]
    });
    for (operators, in_force) in
        [(Mode::ForcedClosed, Mode::ForcedClosed), (Mode::Auto, Mode::ForcedOpen)]
    {
        there.breaker.set_mode_confirmed(operators).unwrap();
        eventually(|| here.breaker.snapshot().mode == in_force);
    }

    set("forced_closed");
    play(&there.breaker, "FFFFF");
    throughout(A_WHILE, || {
        [here.breaker.state(), there.breaker.state()] == [State::Closed, State::Open]
    });
    set("auto");
    eventually(|| here.breaker.state() == State::Open);
}
