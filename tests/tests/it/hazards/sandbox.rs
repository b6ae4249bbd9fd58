use std::sync::Barrier;
use std::thread;

use cb_core::testing::sandbox;
use cb_core::{State, circuit_breaker};
use cb_tests::{Error, breaker, snapshot};

#[test]
fn two_parallel_tests_do_not_see_each_others_state() {
    #[circuit_breaker(name = "sandbox.parallel", threshold = 1)]
    fn call(result: Result<(), Error>) -> Result<(), Error> {
        result
    }

    let both_called = &Barrier::new(2);
    thread::scope(|scope| {
        for (result, state) in [(Ok(()), State::Closed), (Err(Error::Down), State::Open)] {
            scope.spawn(move || {
                let _sandbox = sandbox();
                let _ = call(result);
                both_called.wait();
                assert_eq!(breaker("sandbox.parallel").state(), state);
            });
        }
    });
    assert_eq!(snapshot("sandbox.parallel").calls, 0);
}

#[test]
fn a_sandbox_neither_fills_nor_reads_a_functions_cache() {
    #[circuit_breaker(name = "sandbox.cache")]
    fn call() -> Result<(), Error> {
        Ok(())
    }

    for outside in 1..=2 {
        let sandbox = sandbox();
        call().unwrap();
        assert_eq!(snapshot("sandbox.cache").calls, 1);
        drop(sandbox);
        call().unwrap();
        assert_eq!(snapshot("sandbox.cache").calls, outside);
    }
}

#[test]
fn a_multi_thread_runtime_can_join() {
    #[circuit_breaker(name = "sandbox.runtime")]
    async fn call() -> Result<(), Error> {
        Ok(())
    }

    let sandbox = sandbox();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .on_thread_start(sandbox.joiner())
        .build()
        .unwrap();
    runtime.block_on(runtime.spawn(call())).unwrap().unwrap();
    assert_eq!(snapshot("sandbox.runtime").calls, 1);
}
