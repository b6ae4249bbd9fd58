//! Which options there are, and what to say about one that isn't.

use syn::{Error, Ident};

/// What an option takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Setting(Row),
    Name,
    /// An expression over the arguments.
    Key,
    Policy,
    Fallback,
    /// A path, or a closure whose one parameter is best called this.
    Rule(&'static str),
    /// One of two strings; the first is the default.
    Choice([&'static str; 2]),
    /// `true` or `false`, written out.
    Switch,
    Path,
    Skip,
}

/// What the attribute needs of a row in the table of settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// The variant of cb-core's `Setting`.
    pub variant: &'static str,
    pub unit: Unit,
    /// Whether it is the breaker's, and not a single function's.
    pub is_shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Count,
    Percent,
    Time,
    CountOrTime,
    TimeOrAuto,
    Rate,
    Flag,
}

macro_rules! define_options {
    ($($scope:ident {$(
        $(#[$_doc:meta])* $variant:ident $name:ident: $unit:ident => $_type:ty = $_default:expr, $_limits:tt, $others:tt;
    )*})*) => {
        /// Each option, with the names that other libraries have for it.
        pub const OPTIONS: &[(&str, Kind, &[&str])] = &[
            ("name", Kind::Name, &["id", "command_key"]),
            $($((
                stringify!($name),
                Kind::Setting(Row {
                    variant: stringify!($variant),
                    unit: Unit::$unit,
                    is_shared: matches!(stringify!($scope).as_bytes(), b"breaker"),
                }),
                &$others,
            ),)*)*
            ("retry_if", Kind::Rule("failure"), &["retry_on", "should_retry"]),
            ("retry_counts", Kind::Choice(["attempts", "calls"]), &[]),
            ("key", Kind::Key, &["partition", "breaker_id"]),
            ("policy", Kind::Policy, &["config", "pipeline"]),
            ("fallback", Kind::Fallback, &["fallback_method", "fallback_function", "fallback_fn"]),
            ("fallback_on", Kind::Choice(["rejection", "failure"]), &[]),
            (
                "is_failure",
                Kind::Rule("error"),
                &["should_handle", "expected_exception", "record_exceptions", "failure_predicate"],
            ),
            ("classify", Kind::Rule("result"), &["classifier", "failure_classifier"]),
            ("stream", Kind::Switch, &[]),
            ("skip", Kind::Skip, &["ignore", "exclude"]),
            ("crate", Kind::Path, &[]),
        ];
    };
}

crate::table::table!(define_options);

pub fn kind_of(name: &Ident) -> syn::Result<Kind> {
    let known = OPTIONS.iter().find(|(option, ..)| name == option);
    known.map(|&(_, kind, _)| kind).ok_or_else(|| unknown(name))
}

fn unknown(name: &Ident) -> Error {
    if name == "breaker" {
        let problem = "there is no `breaker` option: for one that is built at run time, write `policy = ..`, \
                       with a policy from `Policy::builder(breaker)`";
        return Error::new(name.span(), problem);
    }
    // `failureThreshold` and `FailureThreshold` are `failure_threshold` in other languages.
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    let given = plain(&name.to_string());
    let nearest = OPTIONS
        .iter()
        .flat_map(|(option, _, others)| {
            others.iter().chain([option]).map(move |spelling| (option, spelling))
        })
        .map(|(option, spelling)| (strsim::damerau_levenshtein(&given, &plain(spelling)), option))
        .min_by_key(|&(distance, _)| distance)
        .filter(|&(distance, _)| distance <= given.len().div_ceil(3));
    let fix = if let Some((_, option)) = nearest {
        let is_one_more = *option == "retries" && given.ends_with("maxattempts");
        let caveat = if is_one_more { " It does not count the first attempt" } else { "" };
        format!("did you mean `{option}`?{caveat}")
    } else {
        let all: Vec<_> = OPTIONS.iter().map(|&(option, ..)| option).collect();
        format!("the options are {}", all.join(", "))
    };
    Error::new(name.span(), format!("unknown option `{name}`: {fix}"))
}
