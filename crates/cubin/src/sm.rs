use core::fmt;
use core::str::FromStr;

/// The letter after an architecture's number, which narrows where code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Suffix {
    /// `a`: this architecture only.
    Architecture,
    /// `f`: this architecture and the later ones of its family.
    Family,
}

/// An architecture, such as `sm_90a`. Any number is valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Sm {
    /// The compute capability's major version times ten, plus its minor version.
    pub number: u32,
    /// The letter, if there is one.
    pub suffix: Option<Suffix>,
}

impl Sm {
    /// An architecture without a suffix.
    pub const fn new(number: u32) -> Self {
        Self { number, suffix: None }
    }

    /// Prints it after another prefix than `sm`, such as `compute` or `lto`.
    pub fn with_prefix(self, prefix: &'static str) -> impl fmt::Display {
        let suffix = match self.suffix {
            None => "",
            Some(Suffix::Architecture) => "a",
            Some(Suffix::Family) => "f",
        };
        fmt::from_fn(move |f| write!(f, "{prefix}_{}{suffix}", self.number))
    }

    /// Whether a cubin built for this architecture runs on the GPU with the number `gpu`.
    pub fn cubin_runs_on(self, gpu: u32) -> bool {
        match self.suffix {
            Some(Suffix::Architecture) => gpu == self.number,
            _ => gpu / 10 == self.number / 10 && gpu >= self.number,
        }
    }

    /// Whether a driver can compile PTX of this architecture for the GPU with the number `gpu`.
    pub fn ptx_runs_on(self, gpu: u32) -> bool {
        if self.suffix.is_some() { self.cubin_runs_on(gpu) } else { gpu >= self.number }
    }
}

impl fmt::Display for Sm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_prefix("sm").fmt(f)
    }
}

/// Why text is not an architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an architecture is written as sm_86, sm_90a or 8.6")]
pub struct ParseSmError;

/// Reads `sm_86`, `SM86`, `86`, `8.6`, `sm_90a` and `9.0a`.
impl FromStr for Sm {
    type Err = ParseSmError;

    fn from_str(text: &str) -> Result<Self, ParseSmError> {
        let text = match text.split_at_checked(2) {
            Some((sm, rest)) if sm.eq_ignore_ascii_case("sm") => {
                rest.strip_prefix(['_', '-']).unwrap_or(rest)
            }
            _ => text,
        };
        let (digits, suffix) = match (text.strip_suffix(['a', 'A']), text.strip_suffix(['f', 'F']))
        {
            (Some(digits), _) => (digits, Some(Suffix::Architecture)),
            (_, Some(digits)) => (digits, Some(Suffix::Family)),
            _ => (text, None),
        };
        let parse = |digits: &str| digits.parse::<u16>().map(u32::from).map_err(|_| ParseSmError);
        let number = match digits.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => parse(major)? * 10 + parse(minor)?,
            _ => parse(digits)?,
        };
        (10..10_000).contains(&number).then_some(Self { number, suffix }).ok_or(ParseSmError)
    }
}
