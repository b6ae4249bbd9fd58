//! The page, in Chromium.

mod chromium;
mod commands;
mod network;
mod steady;
mod words;

use cb_admin::Admin;
use cb_core::Breaker;
use chromium::Chromium;

use crate::{Server, TOKEN, register};

const ENTER: &str = "\u{e007}";

/// The page of a service with controls, at `view`.
async fn open(view: &str) -> Chromium {
    let server = Server::start(Admin::new().token(TOKEN)).await;
    Chromium::open(&format!("{}{view}", server.url)).await
}

/// `service-0000`, `service-0001` and so on.
fn services(count: usize) -> Vec<Breaker> {
    (0..count).map(|number| register(&format!("service-{number:04}"))).collect()
}

impl Chromium {
    /// Answers the prompt that is open, with the token if it asks for one.
    async fn confirm(&self) {
        self.find("dialog[open] #proceed:enabled").await;
        if self.evaluate("document.getElementById('token-field').hidden").await == false {
            self.type_in("#token", TOKEN).await;
        }
        self.click("#proceed").await;
    }

    async fn command(&self, button: &str) {
        self.click(button).await;
        self.confirm().await;
        self.find("dialog:not([open])").await;
    }
}
