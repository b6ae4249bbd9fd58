//! Each function is declared twice, with and without the attribute, and the two must agree.

use std::cell::RefCell;
use std::pin::pin;

use cb_core::circuit_breaker;
use cb_core::testing::sandbox;
use cb_tests::{Error, poll};

thread_local! {
    static DROPPED: RefCell<String> = const { RefCell::new(String::new()) };
}

struct Noisy(char);

impl Drop for Noisy {
    fn drop(&mut self) {
        DROPPED.with_borrow_mut(|dropped| dropped.push(self.0));
    }
}

fn drops_of<T>(run: impl FnOnce() -> T) -> String {
    drop(run());
    DROPPED.take()
}

macro_rules! functions {
    ($name:ident $(, #[$attribute:meta])?) => {
        struct $name(Noisy, Noisy);

        impl $name {
            $(#[$attribute])?
            fn sync(self, a: Noisy, _: Noisy, (c, _): (Noisy, Noisy), (_e, f): (Noisy, Noisy), early: bool) -> Result<char, Error> {
                let _local = Noisy('l');
                if early {
                    return Err(Error::Down);
                }
                drop((f, self.1));
                Ok(a.0.max(c.0).max(self.0.0))
            }

            $(#[$attribute])?
            async fn not_sync(self, a: Noisy, _: Noisy, (c, _): (Noisy, Noisy), (_e, f): (Noisy, Noisy), hang: bool) -> Result<char, Error> {
                let _local = Noisy('l');
                if hang {
                    std::future::pending::<()>().await;
                }
                drop((f, self.1));
                Ok(a.0.max(c.0).max(self.0.0))
            }
        }
    };
}

functions!(Plain);
functions!(Protected, #[circuit_breaker]);

macro_rules! call {
    ($name:ident, $method:ident, $flag:expr) => {
        $name(Noisy('s'), Noisy('t')).$method(
            Noisy('a'),
            Noisy('b'),
            (Noisy('c'), Noisy('d')),
            (Noisy('e'), Noisy('f')),
            $flag,
        )
    };
}

#[test]
fn a_sync_function_drops_in_the_same_order() {
    let _sandbox = sandbox();
    for early in [false, true] {
        let expected = drops_of(|| call!(Plain, sync, early));
        assert_eq!(expected.len(), 9);
        assert_eq!(drops_of(|| call!(Protected, sync, early)), expected);
    }
}

#[test]
fn an_async_function_drops_in_the_same_order_finished_cancelled_or_unpolled() {
    let _sandbox = sandbox();
    for hang in [false, true] {
        let expected = drops_of(|| poll(pin!(call!(Plain, not_sync, hang))));
        assert_eq!(expected.len(), 9);
        assert_eq!(drops_of(|| poll(pin!(call!(Protected, not_sync, hang)))), expected);
    }
    assert_eq!(
        drops_of(|| call!(Protected, not_sync, false)),
        drops_of(|| call!(Plain, not_sync, false))
    );
}
