//! A small payment provider on loopback, which can be taken down and brought back.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use tokio::net::TcpListener;

use crate::checkout::Order;

#[derive(Default)]
struct Books {
    is_down: bool,
    /// Every charge, with no check for repeats: an order sent twice would show here twice.
    charged: Vec<u32>,
}

#[derive(Clone, Default)]
pub struct Provider(Arc<Mutex<Books>>);

impl Provider {
    /// Serves `POST /charges` on a free port until the program ends.
    pub async fn serve(&self) -> io::Result<SocketAddr> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let app = Router::new().route("/charges", post(charge)).with_state(self.clone());
        tokio::spawn(axum::serve(listener, app).into_future());
        Ok(address)
    }

    /// While it is down, it answers 503 and charges nothing.
    pub fn set_down(&self, is_down: bool) {
        self.0.lock().unwrap().is_down = is_down;
    }

    /// The order of each charge that it has made.
    pub fn charged(&self) -> Vec<u32> {
        self.0.lock().unwrap().charged.clone()
    }
}

async fn charge(State(provider): State<Provider>, Json(order): Json<Order>) -> StatusCode {
    let mut books = provider.0.lock().unwrap();
    if books.is_down {
        return StatusCode::SERVICE_UNAVAILABLE;
    }
    books.charged.push(order.id);
    StatusCode::CREATED
}
