//! The example as a program, and the files in `ops` against the real Prometheus.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use reqwest::{Client, Url};
use serde_json::Value;

/// A process that ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

struct Example {
    process: Running,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Example {
    fn start(arguments: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dashboard"));
        let mut child = command.args(arguments).env_clear().stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { process: Running(child), lines }
    }

    /// What follows `text` on the next line that has it.
    #[track_caller]
    fn prints(&mut self, text: &str) -> String {
        let found = self.lines.find_map(|line| Some(line.unwrap().split_once(text)?.1.to_owned()));
        found.unwrap_or_else(|| panic!("the example ended without printing `{text}`"))
    }
}

fn ops(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../ops").join(file)
}

#[test]
fn stops_by_itself_after_a_recovery() {
    let mut example = Example::start(&["--seconds", "5"]);
    example.prints("Dashboard: http://127.0.0.1:");
    example.prints("closed -> open");
    example.prints("half_open -> closed");
    assert!(example.process.0.wait().unwrap().success());
}

#[test]
fn follows_its_overrides_file_and_outlives_a_mistake() {
    let folder = tempfile::tempdir().unwrap();
    let (file, draft) = (folder.path().join("overrides.toml"), folder.path().join("draft"));
    let save =
        |text: &str| fs::write(&draft, text).and_then(|()| fs::rename(&draft, &file)).unwrap();
    save(include_str!("../overrides.toml"));
    let mut example = Example::start(&["--seconds", "60", "--overrides", file.to_str().unwrap()]);
    example.prints("Override: payments timeout = 150ms");
    example.prints("closed -> open");

    save("[breakers.mial]\n");
    example.prints("line 1: unknown breaker `mial`: the nearest is `mail`");
    save("[breakers.mail]\nretries = 5\n");
    example.prints("Override: mail retries = 5");
}

#[test]
fn waits_for_a_half_written_file() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    let mut example = Example::start(&["--seconds", "60", "--overrides", path]);
    example.prints("Dashboard: ");
    write!(file, "[breakers.mail]\nthreshold = 1").unwrap();
    std::thread::sleep(Duration::from_secs(2));
    writeln!(file, "00").unwrap();
    assert_eq!(example.prints("Override: mail threshold = "), "100");
}

#[test]
#[ignore = "needs promtool"]
fn alert_rules_pass_their_own_tests() {
    let status =
        Command::new("promtool").args(["test", "rules"]).arg(ops("alerts.test.yml")).status();
    assert!(status.unwrap().success());
}

#[tokio::test]
#[ignore = "needs promtool"]
async fn metrics_pass_the_linter() {
    let mut example = Example::start(&["--seconds", "60"]);
    let url = format!("{}/metrics", example.prints("Dashboard: "));
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = client().get(url).send().await.unwrap().text().await.unwrap();
    assert!(text.contains("circuit_breaker_state{"), "{text}");
    fs::write(&file, text).unwrap();
    let status =
        Command::new("promtool").args(["check", "metrics"]).stdin(file.reopen().unwrap()).status();
    assert!(status.unwrap().success());
}

#[tokio::test]
#[ignore = "needs prometheus"]
async fn every_grafana_query_and_alert_finds_data_in_a_real_prometheus() {
    let mut example = Example::start(&["--seconds", "300"]);
    let prometheus = Prometheus::scraping(&example.prints("Dashboard: http://"));

    let dashboard: Value = serde_json::from_slice(&fs::read(ops("grafana.json")).unwrap()).unwrap();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let panels = list(&dashboard["panels"]);
    assert!(!panels.is_empty());
    for target in panels.iter().flat_map(|panel| list(&panel["targets"])) {
        let mut query = target["expr"].as_str().unwrap().to_owned();
        for (variable, value) in
            [("$__rate_interval", "1m"), ("$job", "shop"), ("$instance", ".+"), ("$name", ".+")]
        {
            query = query.replace(variable, value);
        }
        prometheus.has_data_for(&query).await;
    }

    // `label_values(SERIES, LABEL)` is Grafana's own, so its two parts are checked.
    let variables = list(&dashboard["templating"]["list"]);
    for variable in variables.iter().filter(|variable| variable["type"] == "query") {
        let call = variable["query"].as_str().unwrap().replace("$job", "shop");
        let arguments = call.strip_prefix("label_values(").unwrap().strip_suffix(')').unwrap();
        let (series, label) = arguments.rsplit_once(", ").unwrap();
        let found = prometheus.has_data_for(series).await;
        assert!(found["result"][0]["metric"][label].is_string(), "{call}: {found}");
    }

    // The rules' own tests use made-up series, which could have drifted from the real ones.
    let rules = prometheus.poll("rules", &[], |_| true).await;
    for rule in list(&rules["groups"][0]["rules"]) {
        let query = rule["query"].as_str().unwrap();
        let selectors: Vec<_> = query
            .split([' ', '(', ')', '[', '\n'])
            .filter(|word| word.starts_with("circuit_breaker_"))
            .collect();
        assert!(!selectors.is_empty(), "{query}");
        for selector in selectors {
            prometheus.has_data_for(selector).await;
        }
    }
}

fn client() -> Client {
    Client::builder().no_proxy().build().unwrap()
}

struct Prometheus {
    address: String,
    _process: Running,
    _folder: tempfile::TempDir,
}

impl Prometheus {
    fn scraping(dashboard: &str) -> Self {
        let (target, path) = dashboard.split_once('/').unwrap();
        let config = serde_json::json!({
            "global": { "scrape_interval": "1s" },
            "rule_files": [ops("alerts.yml")],
            "scrape_configs": [{
                "job_name": "shop",
                "metrics_path": format!("/{path}/metrics"),
                "static_configs": [{ "targets": [target] }],
            }],
        });
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("prometheus.yml"), config.to_string()).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let process = Command::new("prometheus")
            .args(["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn"])
            .arg(format!("--web.listen-address={address}"))
            .current_dir(&folder)
            .spawn()
            .unwrap();
        Self { address, _process: Running(process), _folder: folder }
    }

    async fn has_data_for(&self, query: &str) -> Value {
        self.poll("query", &[("query", query)], |data| !data["result"][0].is_null()).await
    }

    /// The `data` of the first answer that `is_ready`.
    async fn poll(
        &self,
        path: &str,
        query: &[(&str, &str)],
        is_ready: fn(&Value) -> bool,
    ) -> Value {
        let url = Url::parse_with_params(&format!("http://{}/api/v1/{path}", self.address), query)
            .unwrap();
        let started = Instant::now();
        loop {
            if let Ok(response) = client().get(url.clone()).send().await
                && let Ok(mut answer) = response.json::<Value>().await
            {
                assert_eq!(answer["status"], "success", "{query:?}: {answer}");
                if is_ready(&answer["data"]) {
                    return answer["data"].take();
                }
            }
            assert!(started.elapsed() < Duration::from_secs(60), "no data for {path} {query:?}");
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
}
