//! Settings without a deploy: a file that is read again when it changes, under the environment.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use anyhow::Context;
use cb_core::{Overrides, Source, registry};

/// A mistake at start-up is an error. A later one is printed, and the last good settings stay.
pub fn apply_and_follow(file: Option<PathBuf>) -> anyhow::Result<()> {
    let Some(file) = file else { return apply(Overrides::default()) };
    let modified = |file: &Path| fs::metadata(file).and_then(|file| file.modified()).ok();
    let mut seen = modified(&file);
    apply_file(&file)?;
    thread::spawn(move || {
        loop {
            thread::sleep(Duration::from_millis(500));
            if std::mem::replace(&mut seen, modified(&file)) != seen
                && let Err(error) = apply_file(&file)
            {
                println!("Settings unchanged: {error:#}");
            }
        }
    });
    Ok(())
}

fn apply_file(file: &Path) -> anyhow::Result<()> {
    let load = || apply(Overrides::from_toml(fs::read_to_string(file)?)?);
    load().with_context(|| format!("cannot apply {}", file.display()))
}

fn apply(file: Overrides) -> anyhow::Result<()> {
    registry().apply(file.merge(Overrides::from_env()?))?;
    for breaker in registry().breakers() {
        let Some(description) = registry().describe(breaker.name()) else { continue };
        let options = description.functions.iter().flat_map(|function| &function.options);
        for in_force in description.settings.iter().chain(options) {
            if matches!(in_force.source, Source::Override(_)) {
                println!(
                    "Override: {} {} = {}",
                    breaker.name(),
                    in_force.setting.name(),
                    in_force.value
                );
            }
        }
    }
    Ok(())
}
