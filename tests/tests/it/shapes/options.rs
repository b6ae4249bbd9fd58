//! Options whose expressions meet the function's own names and types.

use cb_core::testing::sandbox;
use cb_core::{Mode, circuit_breaker};
use cb_tests::{Error, Script, breaker, now, snapshot};

struct Client {
    harmless: Error,
    calls: u8,
}

impl Client {
    #[circuit_breaker(name = "options.rules", is_failure = |error| strict || *error != self.harmless)]
    fn call(&mut self, script: &Script, strict: bool) -> Result<usize, Error> {
        self.calls += 1 + u8::from(strict);
        script.answer()
    }
}

#[test]
fn a_rule_closure_sees_the_arguments_and_the_receiver() {
    let _sandbox = sandbox();
    let (mut client, script) = (Client { harmless: Error::Declined, calls: 0 }, Script::new("D"));
    assert_eq!(client.call(&script, false), Err(Error::Declined));
    assert_eq!(snapshot("options.rules").failures, 0);
    assert_eq!(client.call(&script, true), Err(Error::Declined));
    assert_eq!((snapshot("options.rules").failures, client.calls), (1, 3));
}

#[test]
fn a_field_or_parameter_with_an_arguments_name_asks_for_no_clone() {
    struct Ticket(u8);

    struct Refusal {
        ticket: u8,
    }

    #[circuit_breaker(is_failure = |error| error.ticket > 0, fallback = |_| Ok(0))]
    fn redeem(ticket: Ticket, error: Ticket) -> Result<u8, Refusal> {
        let [Ticket(ticket), Ticket(error)] = [ticket, error];
        ticket.checked_sub(error).ok_or(Refusal { ticket })
    }

    let _sandbox = sandbox();
    assert_eq!(redeem(Ticket(3), Ticket(1)).ok(), Some(2));
}

fn queue(queue: &mut Vec<u8>, job: u8) -> Result<u8, Error> {
    queue.push(job);
    Err(Error::Declined)
}

#[test]
fn a_fallback_function_may_share_its_name_with_an_argument() {
    #[circuit_breaker(name = "options.namesake", fallback = queue)]
    fn run(queue: &mut Vec<u8>, job: u8) -> Result<u8, Error> {
        queue.clear();
        Ok(job)
    }

    let _sandbox = sandbox();
    breaker("options.namesake").set_mode(Mode::ForcedOpen);
    let mut jobs = vec![1];
    assert_eq!(run(&mut jobs, 2), Err(Error::Declined));
    assert_eq!(jobs, [1, 2]);
}

#[test]
fn an_async_functions_fallback_closure_may_collect_or_be_unwritten() {
    #[circuit_breaker(name = "options.inferred", fallback = |_| (0..n).map(Ok).collect())]
    async fn collected(n: u8) -> Result<Vec<u8>, Error> {
        Ok(vec![n])
    }

    #[circuit_breaker(fallback = |_| todo!())]
    async fn unwritten() -> Result<u8, Error> {
        Ok(1)
    }

    let _sandbox = sandbox();
    breaker("options.inferred").set_mode(Mode::ForcedOpen);
    assert_eq!((now(collected(2)), now(unwritten())), (Ok(vec![0, 1]), Ok(1)));
}
