//! A backend that can be made to hang.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use axum::routing::get;

#[derive(Clone, Default)]
pub struct Backend {
    hung: Arc<AtomicBool>,
}

impl Backend {
    pub fn set_hung(&self, hung: bool) {
        self.hung.store(hung, Relaxed);
    }

    pub fn router(self) -> Router {
        Router::new().route("/items", get(async move || self.answer().await))
    }

    async fn answer(&self) -> &'static str {
        if self.hung.load(Relaxed) {
            std::future::pending::<()>().await;
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
        "[]"
    }
}
