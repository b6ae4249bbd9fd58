//! A shop whose simulated dependencies fail and recover, with cb-admin's dashboard on loopback.

mod options;
mod settings;
mod shop;

use std::env;
use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Context;
use axum::Router;
use cb_admin::Admin;
use cb_core::{Breaker, Transition, registry};
use options::Options;
use tokio::net::TcpListener;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let Some(options) = Options::parse(env::args().skip(1))? else {
        println!("{}", options::USAGE);
        return Ok(());
    };
    // cb-core logs transitions too, but this program prints its own.
    let controls = Targets::new().with_target("cb_admin", LevelFilter::INFO);
    tracing_subscriber::fmt().finish().with(controls).init();
    for number in 0..options.extra {
        Breaker::builder(format!("service-{number:04}")).register()?;
    }
    settings::apply_and_follow(options.overrides)?;

    let mut admin = Admin::new().critical("database");
    let token = env::var("ADMIN_TOKEN").ok();
    if let Some(token) = &token {
        admin = admin.token(token);
    }
    let app = Router::new().nest_service("/breakers", admin.router()?);
    let listener =
        TcpListener::bind((Ipv4Addr::LOCALHOST, options.port)).await.with_context(|| {
            format!("cannot listen on port {}: choose one with --port", options.port)
        })?;
    println!("Dashboard: http://{}/breakers", listener.local_addr()?);
    if token.is_none() {
        println!("Read-only: set ADMIN_TOKEN to force and reset circuits.");
    }

    let _printing = registry().subscribe(print);
    shop::open();
    tokio::select! {
        // With the peer's address, cb-admin can log who used a control.
        served = axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>()) => served?,
        () = tokio::time::sleep(options.run_for) => {}
    }
    Ok(())
}

/// Prints the start and the end of each outage, and none of the probes between.
fn print(transition: &Transition) {
    if !transition.starts_outage() && !transition.ends_outage() {
        return;
    }
    let Transition { name, key, from, to, reason, evidence, .. } = transition;
    let why = evidence.as_deref().unwrap_or(reason.as_str());
    let breaker = key.as_ref().map_or_else(|| name.clone(), |key| format!("{name}/{key}"));
    println!("{breaker:<26} {from:>9} -> {to:<9} {why}");
}
