//! The router, served on loopback.

#[cfg(unix)]
mod browser;
mod control;
mod health;
mod reading;

use std::net::SocketAddr;

use axum::Router;
use cb_admin::Admin;
use cb_core::{Breaker, Outcome};
use reqwest::{Client, Response};
use serde_json::Value;
use tokio::net::TcpListener;

const HOSTILE: &str = r#"<script>"\<img src=x onerror="document.title='run'">/../?&#"#;
const TOKEN: &str = "correct-horse";

struct Server {
    url: String,
    client: Client,
}

impl Server {
    async fn start(admin: Admin) -> Self {
        Self::of(
            Router::new().nest_service("/ops/breakers", admin.router().unwrap()),
            "/ops/breakers",
        )
        .await
    }

    async fn of(app: Router, path: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}{path}", listener.local_addr().unwrap());
        let service = app.into_make_service_with_connect_info::<SocketAddr>();
        tokio::spawn(axum::serve(listener, service).into_future());
        Self { url, client: Client::builder().no_proxy().build().unwrap() }
    }

    async fn get(&self, path: &str) -> Response {
        self.client.get(format!("{}{path}", self.url)).send().await.unwrap()
    }

    async fn json(&self, path: &str) -> Value {
        self.get(path).await.error_for_status().unwrap().json().await.unwrap()
    }
}

/// A breaker that one failure opens for an hour.
fn register(name: &str) -> Breaker {
    Breaker::builder(name).threshold(1).cooldown(HOUR).register().unwrap()
}

const HOUR: std::time::Duration = std::time::Duration::from_secs(3600);

fn trip(breaker: &Breaker) {
    breaker.try_acquire().unwrap().record(Outcome::Failure);
}

/// Shares `name` through a Redis that is not there.
fn share_with_no_server(name: &str) -> cb_redis::Guard {
    let nowhere = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    cb_redis::Config::new(format!("redis://{nowhere}"), "shop").share(name).start().unwrap()
}

#[cb_core::circuit_breaker(name = "payments", threshold = 1, cooldown = "1h", retries = 2)]
fn charge(works: bool) -> Result<(), String> {
    if works { Ok(()) } else { Err("down".into()) }
}
