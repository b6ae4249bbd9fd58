//! A shop keeps taking orders while its payment provider goes down and comes back.

mod checkout;
mod provider;

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use cb_core::{Breaker, registry};
use checkout::{Checkout, Order, Receipt};
use provider::Provider;
use tokio::sync::mpsc::{self, UnboundedReceiver};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let provider = Provider::default();
    let address = provider.serve().await?;
    let (outbox, mut queued) = mpsc::unbounded_channel();
    let checkout = Checkout::new(address, outbox)?;

    let payments = registry().get("payments").context("no breaker is called `payments`")?;
    let _listener = payments.subscribe(|change| {
        say("circuit", format_args!("{} -> {} ({})", change.from, change.to, change.reason));
    });

    say("provider", format_args!("up at {address}"));
    say("circuit", payments.state());
    take_orders(&checkout, 1..=3).await?;

    provider.set_down(true);
    say("provider", "DOWN");
    take_orders(&checkout, 4..=10).await?;

    let recovery = async {
        tokio::time::sleep(Duration::from_millis(1200)).await;
        provider.set_down(false);
        say("provider", "back up");
        anyhow::Ok(())
    };
    tokio::try_join!(recovery, drain(&checkout, &payments, &mut queued))?;
    take_orders(&checkout, 11..=12).await?;

    let mut charged = provider.charged();
    charged.sort_unstable();
    println!("\nThe provider charged orders {charged:?}");
    ensure!(charged.into_iter().eq(1..=12), "an order was lost or charged twice");
    println!("None was lost, and none was charged twice.\n");
    print_metrics();
    Ok(())
}

async fn take_orders(checkout: &Checkout, ids: RangeInclusive<u32>) -> anyhow::Result<()> {
    for id in ids {
        let (order, who) = (Order { id, cents: 499 * id }, format!("order {id}"));
        match checkout.charge(order).await {
            Ok(Receipt::Charged) => say(&who, "charged"),
            Ok(Receipt::Queued) => say(&who, "queued by the fallback, with no request sent"),
            // The body ran, so the fallback did not: only we know that this error is safe to queue.
            Err(error) if error.charged_nothing() => {
                checkout.queue_payment(order)?;
                say(&who, format_args!("failed ({error}), kept for later"));
            }
            Err(error) => return Err(error).context(format!("{who} may have been charged")),
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

/// Charges each queued order, holding on to it until that succeeds.
async fn drain(
    checkout: &Checkout,
    payments: &Breaker,
    queued: &mut UnboundedReceiver<Order>,
) -> anyhow::Result<()> {
    while let Ok(order) = queued.try_recv() {
        let who = format!("order {}", order.id);
        loop {
            payments.ready().await;
            match checkout.charge_queued(order).await {
                Ok(()) => break say(&who, "charged from the queue"),
                Err(error) if error.charged_nothing() => {
                    say(&who, format_args!("stays queued ({error})"));
                }
                Err(error) => return Err(error).context(format!("{who} may have been charged")),
            }
        }
    }
    Ok(())
}

fn print_metrics() {
    println!("breaker   state   calls  successes  failures  rejected  fallbacks");
    for breaker in registry().snapshots() {
        println!(
            "{:<9} {:<7} {:>5} {:>10} {:>9} {:>9} {:>10}",
            breaker.name,
            breaker.state,
            breaker.calls,
            breaker.successes,
            breaker.failures,
            breaker.rejected,
            breaker.fallbacks,
        );
    }
}

fn say(who: &str, what: impl Display) {
    static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);
    println!("{:>4.1}s  {who:<9} {what}", STARTED.elapsed().as_secs_f32());
}
