//! Errors and warnings about a source.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

/// Whether a [`Diagnostic`] stops the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

/// A message about a place in a source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stops the output.
    pub severity: Severity,
    /// The cause.
    pub message: String,
    /// What may mend it.
    pub help: Option<String>,
    /// The place, and then each expansion or `.include` that led there.
    pub locations: Vec<Location>,
}

/// A part of a line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The name of the file.
    pub file: String,
    /// The number of the line, from 1.
    pub line: usize,
    /// The line, with the arguments of a macro in place of its parameters.
    pub text: String,
    /// The bytes of `text` that are meant.
    pub span: Range<usize>,
    /// What it has to do with the location before it, such as "in this macro".
    pub role: &'static str,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        let mut locations = self.locations.iter();
        if let Some(first) = locations.next() {
            write!(f, "{first}: ")?;
        }
        write!(f, "{severity}: {}", self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))?;
        locations
            .into_iter()
            .try_for_each(|location| write!(f, "\n  {location}: {}", location.role))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let column = self.text.get(..self.span.start).map_or(0, |it| it.chars().count()) + 1;
        write!(f, "{}:{}:{column}", self.file, self.line)
    }
}

pub(super) struct All<'a>(pub(super) &'a [Diagnostic]);

impl fmt::Display for All<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gaps = [""].into_iter().chain(core::iter::repeat("\n"));
        gaps.zip(self.0).try_for_each(|(gap, diagnostic)| write!(f, "{gap}{diagnostic}"))
    }
}

/// An error at some bytes of the text that is being read. It is boxed to keep results small.
#[derive(Debug)]
pub(super) struct Fault(pub(super) Box<Cause>);

#[derive(Debug)]
pub(super) struct Cause {
    pub(super) span: Range<usize>,
    pub(super) message: String,
    pub(super) help: Option<String>,
    /// Whether to read no further.
    pub(super) is_fatal: bool,
}

pub(super) type Result<T = ()> = core::result::Result<T, Fault>;

impl Fault {
    #[cold]
    pub(super) fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self(Box::new(Cause { span, message: message.into(), help: None, is_fatal: false }))
    }

    pub(super) fn help(mut self, help: Option<String>) -> Self {
        self.0.help = help;
        self
    }

    pub(super) fn fatal(mut self) -> Self {
        self.0.is_fatal = true;
        self
    }
}

/// Suggests the name that is nearest to one that is not known, if any is near.
pub(super) fn did_you_mean<'a>(
    wrong: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    const LONGEST: usize = 100;
    let most = (wrong.len() / 4).clamp(1, 3);
    let near = names
        .into_iter()
        .filter(|name| name.len() <= LONGEST && name.len().abs_diff(wrong.len()) <= most);
    // Among equally near names, one with the same letters is the likeliest.
    let sum = |name: &str| name.bytes().map(usize::from).sum::<usize>();
    let rank = |name: &'a str| {
        Some((distance(wrong.as_bytes(), name.as_bytes(), most)?, sum(name) != sum(wrong), name))
    };
    near.filter_map(rank).min().map(|(.., name)| format!("did you mean `{name}`?"))
}

/// The Levenshtein distance, if it is at most `most`. The crates that have it need `std`.
fn distance(one: &[u8], other: &[u8], most: usize) -> Option<usize> {
    let common = one.iter().zip(other).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
    let (one, other) = (&one[common..], &other[common..]);
    if one.is_empty() || other.is_empty() {
        return Some(one.len() + other.len()).filter(|&edits| edits <= most);
    }
    let most = most.checked_sub(1)?;
    let after_one_edit = [(&one[1..], &other[1..]), (&one[1..], other), (one, &other[1..])];
    let distances =
        after_one_edit.into_iter().filter_map(|(one, other)| distance(one, other, most));
    Some(1 + distances.min()?)
}
