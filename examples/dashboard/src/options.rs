use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail};

pub const USAGE: &str = "\
Usage: dashboard [OPTIONS]

  --seconds N       stop after N seconds
  --port N          listen on this loopback port (default: any free one)
  --overrides FILE  apply this TOML file, and again whenever it changes
  --extra N         register N idle breakers too

ADMIN_TOKEN turns the controls on. Variables such as CB_PAYMENTS_COOLDOWN=10s override settings.";

pub struct Options {
    pub run_for: Duration,
    pub port: u16,
    pub overrides: Option<PathBuf>,
    pub extra: u32,
}

impl Options {
    /// `None` if help is asked for.
    pub fn parse(mut arguments: impl Iterator<Item = String>) -> anyhow::Result<Option<Self>> {
        let mut options = Self { run_for: Duration::MAX, port: 0, overrides: None, extra: 0 };
        while let Some(flag) = arguments.next() {
            let mut value = || arguments.next().with_context(|| format!("{flag} needs a value"));
            let invalid = || format!("{flag} takes a whole number");
            match flag.as_str() {
                "--seconds" => {
                    options.run_for = Duration::from_secs(value()?.parse().with_context(invalid)?);
                }
                "--port" => options.port = value()?.parse().with_context(invalid)?,
                "--overrides" => options.overrides = Some(value()?.into()),
                "--extra" => options.extra = value()?.parse().with_context(invalid)?,
                "--help" | "-h" => return Ok(None),
                _ => bail!("unknown option {flag}\n\n{USAGE}"),
            }
        }
        Ok(Some(options))
    }
}
