//! Drives a headless Chromium through chromedriver.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use fantoccini::actions::{InputSource, MOUSE_BUTTON_LEFT, MouseActions, PointerAction};
use fantoccini::elements::Element;
use fantoccini::wd::WebDriverCompatibleCommand;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use reqwest::{Method, Url};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Chromium {
    pub client: Client,
    _driver: Driver,
    _profile: TempDir,
}

/// chromedriver, in a process group of its own so that the browser ends with it.
struct Driver(Child);

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

impl Chromium {
    pub async fn open(url: &str) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("chromedriver");
        command
            .arg("--port=0")
            .env("TMPDIR", profile.path())
            .stdout(Stdio::piped())
            .process_group(0);
        let mut driver = Driver(command.spawn().unwrap());
        let port = BufReader::new(driver.0.stdout.as_mut().unwrap()).lines().find_map(|line| {
            Some(
                line.unwrap()
                    .split_once("successfully on port ")?
                    .1
                    .trim_end_matches('.')
                    .to_owned(),
            )
        });

        let user_data = format!("--user-data-dir={}", profile.path().join("profile").display());
        let mut arguments = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--window-size=1280,900",
            &user_data,
        ];
        // Chromium's sandbox refuses to start as root.
        if geteuid().is_root() {
            arguments.push("--no-sandbox");
        }
        let options = [("goog:chromeOptions".to_owned(), json!({ "args": arguments }))];
        let client = ClientBuilder::new(HttpConnector::new())
            .capabilities(options.into_iter().collect())
            .connect(&format!("http://127.0.0.1:{}", port.unwrap()))
            .await
            .unwrap();
        client.goto(url).await.unwrap();
        Self { client, _driver: driver, _profile: profile }
    }

    pub async fn find(&self, css: &str) -> Element {
        self.client.wait().for_element(Locator::Css(css)).await.expect(css)
    }

    pub async fn click(&self, css: &str) {
        self.point_at(css).await;
        self.click_where_it_points().await;
    }

    pub async fn point_at(&self, css: &str) {
        let element = self.find(css).await;
        // At an edge it could be under the toolbar or a notice.
        if !self.shows(css).await {
            let script = format!("{}.scrollIntoView({{ block: 'center' }})", selected(css));
            self.evaluate(&script).await;
        }
        self.mouse([PointerAction::MoveToElement { element, duration: None, x: 0.0, y: 0.0 }])
            .await;
    }

    pub async fn click_where_it_points(&self) {
        let button = MOUSE_BUTTON_LEFT;
        self.mouse([PointerAction::Down { button }, PointerAction::Up { button }]).await;
    }

    async fn mouse(&self, actions: impl IntoIterator<Item = PointerAction>) {
        let mouse = actions.into_iter().fold(MouseActions::new("mouse".into()), InputSource::then);
        self.client.perform_actions(mouse).await.unwrap();
    }

    /// Whether the middle of an element is in the window, with nothing over it.
    pub async fn shows(&self, css: &str) -> bool {
        let check = "(it, { x, y, width, height } = it.getBoundingClientRect()) =>
            it.contains(document.elementFromPoint(x + width / 2, y + height / 2))";
        self.evaluate(&format!("({check})({})", selected(css))).await == true
    }

    /// Types into whatever has the focus.
    pub async fn press(&self, keys: &str) {
        self.client.active_element().await.unwrap().send_keys(keys).await.unwrap();
    }

    /// A window can't be made as narrow as a phone.
    pub async fn emulate(&self, width: u32, theme: &str) {
        let screen = json!({"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": true});
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": theme}]});
        for (method, params) in [("setDeviceMetricsOverride", screen), ("setEmulatedMedia", media)]
        {
            let command = json!({"cmd": format!("Emulation.{method}"), "params": params});
            self.client.issue_cmd(DevTools(command)).await.unwrap();
        }
    }

    pub async fn type_in(&self, css: &str, keys: &str) {
        self.find(css).await.send_keys(keys).await.unwrap();
    }

    pub async fn evaluate(&self, expression: &str) -> Value {
        self.client.execute(&format!("return {expression}"), Vec::new()).await.unwrap()
    }

    /// Waits until the texts of the elements that match `css` satisfy `condition`.
    pub async fn sees(&self, css: &str, condition: impl Fn(&[String]) -> bool) {
        let texts =
            format!("[...document.querySelectorAll({})].map((it) => it.textContent)", json!(css));
        let started = Instant::now();
        loop {
            let texts: Vec<String> = serde_json::from_value(self.evaluate(&texts).await).unwrap();
            if condition(&texts) {
                return;
            }
            assert!(started.elapsed() < Duration::from_secs(30), "`{css}` still shows {texts:?}");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// Waits until the first element that matches `css` has `text` in it.
    pub async fn reads(&self, css: &str, text: &str) {
        self.sees(css, |texts| texts.first().is_some_and(|first| first.contains(text))).await;
    }
}

fn selected(css: &str) -> String {
    format!("document.querySelector({})", json!(css))
}

/// A command of Chromium's own protocol, which chromedriver passes on.
#[derive(Debug)]
struct DevTools(Value);

impl WebDriverCompatibleCommand for DevTools {
    fn endpoint(&self, base: &Url, session: Option<&str>) -> Result<Url, url::ParseError> {
        base.join(&format!("session/{}/goog/cdp/execute", session.unwrap()))
    }

    fn method_and_body(&self, _: &Url) -> (Method, Option<String>) {
        (Method::POST, Some(self.0.to_string()))
    }
}
