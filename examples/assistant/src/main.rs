//! An assistant that streams answers from a model provider, keeps to its quota, and turns to a second
//! provider when the first stalls in mid-answer.
//!
//! `client.rs` and `answer` are the parts to copy. `provider.rs` is the world around them.

mod client;
mod provider;

use std::io::{self, Write};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use futures_util::TryStreamExt;
use futures_util::future::try_join_all;

use client::Client;
use provider::{Provider, QUESTION, QUOTA};

/// Writes the answer to `out` as it comes, and says who finished it. If a provider fails, the next
/// one goes on from the same word.
async fn answer(clients: &[Client], question: &str, mut out: impl Write) -> Result<&'static str> {
    let mut text = Vec::from(question);
    for client in clients {
        let read = async {
            let mut answer = pin!(client.complete(text.clone()).await?);
            while let Some(words) = answer.try_next().await? {
                out.write_all(&words)?;
                out.flush()?;
                text.extend(words);
            }
            anyhow::Ok(())
        };
        match read.await {
            Ok(()) => return Ok(client.provider),
            Err(error) => write!(out, "\n   [{error}]\n   ")?,
        }
    }
    bail!("no provider could answer")
}

async fn converse(clients: &[Client]) -> Result<()> {
    print!("Q: {QUESTION}\nA:");
    let provider = answer(clients, QUESTION, io::stdout()).await?;
    println!(" ({provider})");
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let (primary, backup) = (Arc::<Provider>::default(), Arc::<Provider>::default());
    let clients = [
        Client::new("primary", primary.serve("large").await?)?,
        Client::new("backup", backup.serve("small").await?)?,
    ];
    for client in &clients {
        println!("{} runs the {} model.", client.provider, client.model().await?);
    }

    println!("\nAn answer is streamed.");
    converse(&clients).await?;

    println!("\nEight users ask at once, and the provider allows {QUOTA} a second.");
    let started = Instant::now();
    try_join_all((1..=8).map(async |user| {
        let provider = answer(&clients, QUESTION, io::sink()).await?;
        println!(
            "{:4.1}s  user {user} has an answer ({provider})",
            started.elapsed().as_secs_f64()
        );
        anyhow::Ok(())
    }))
    .await?;
    println!("Requests over the quota: {}", primary.over_quota.load(Relaxed));

    println!("\nThe primary provider stalls in mid-answer.");
    primary.stalls.store(true, Relaxed);
    converse(&clients).await?;

    println!("\nprovider  successes  failures");
    let providers = cb_core::registry().get("providers").context("no such breaker")?;
    for Client { provider, .. } in &clients {
        let totals = providers.keyed(provider).snapshot();
        println!("{provider:<10}{:>9}{:>10}", totals.successes, totals.failures);
    }
    Ok(())
}
