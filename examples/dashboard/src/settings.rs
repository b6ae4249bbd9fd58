//! Settings without a deploy: a file that is read again when it changes, under the environment.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::Context;
use cb_core::{InForce, Overrides, Source, registry};

const POLL: Duration = Duration::from_millis(250);

/// A mistake at start-up is an error. A later one is printed and shown on the dashboard, and the
/// last good settings stay.
pub fn apply_and_follow(file: Option<PathBuf>) -> anyhow::Result<()> {
    let Some(file) = file else { return apply(|| Ok(Overrides::default())) };
    let mut applied = read(&file);
    apply_text(&file, &applied)?;
    thread::spawn(move || {
        let (mut seen, mut since) = (applied.clone(), Instant::now());
        loop {
            thread::sleep(POLL);
            let text = read(&file);
            if text != seen {
                (seen, since) = (text, Instant::now());
            } else if text != applied && since.elapsed() >= time_to_settle(&text) {
                if let Err(error) = apply_text(&file, &text) {
                    println!("Settings unchanged: {error:#}");
                }
                applied = text;
            }
        }
    });
    Ok(())
}

/// A file's text, or why it cannot be read.
type Text = Result<String, String>;

fn read(file: &Path) -> Text {
    fs::read_to_string(file).map_err(|error| error.to_string())
}

/// How long a text must stay the same before its writer is taken to have finished. One that stops
/// in mid-line gets longer, because half of `threshold = 100` is valid too.
fn time_to_settle(text: &Text) -> Duration {
    let ends_a_line = text.as_ref().is_ok_and(|text| text.ends_with('\n'));
    Duration::from_secs(if ends_a_line { 1 } else { 10 })
}

fn apply_text(file: &Path, text: &Text) -> anyhow::Result<()> {
    let parse = || anyhow::Ok(Overrides::from_toml(text.clone().map_err(anyhow::Error::msg)?)?);
    apply(|| parse().with_context(|| file.display().to_string()))
}

fn apply(file: impl FnOnce() -> anyhow::Result<Overrides>) -> anyhow::Result<()> {
    registry().reload(|| anyhow::Ok(file()?.merge(Overrides::from_env()?)))?;
    for breaker in registry().breakers() {
        let name = breaker.name();
        let Some(description) = registry().describe(name) else { continue };
        print_overrides(name, &description.settings);
        for function in &description.functions {
            print_overrides(name, &function.options);
        }
        for key in &description.keys {
            print_overrides(&format!("{name}/{}", key.key), &key.settings);
        }
    }
    Ok(())
}

fn print_overrides(breaker: &str, settings: &[InForce]) {
    for InForce { setting, value, source, .. } in settings {
        if matches!(source, Source::Override(_)) {
            println!("Override: {breaker} {} = {value}", setting.name());
        }
    }
}
