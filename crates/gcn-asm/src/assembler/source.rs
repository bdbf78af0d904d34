//! The texts that are read, files and expansions alike, and the way back from a place in one.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::cell::OnceCell;
use core::ops::{Deref, Range};

use super::diagnostic::{Fault, Location, Result};
use super::line::quoted_length;

/// Stands for a line break in a comment inside a statement: a space that counts as a line.
const SOFT_BREAK: char = '\x0c';
const BREAKS: [char; 3] = ['\n', '\r', SOFT_BREAK];

#[derive(Clone)]
pub(super) enum Text<'a> {
    Borrowed(&'a str),
    Shared(Rc<String>),
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Shared(text) => text,
        }
    }
}

impl<'a> From<Cow<'a, str>> for Text<'a> {
    fn from(text: Cow<'a, str>) -> Self {
        match text {
            Cow::Borrowed(text) => Self::Borrowed(text),
            Cow::Owned(text) => Self::Shared(Rc::new(text)),
        }
    }
}

/// Some bytes of a frame's text.
#[derive(Clone, Debug, Default)]
pub(super) struct Site {
    pub(super) frame: usize,
    pub(super) span: Range<usize>,
}

pub(super) enum Origin {
    File(String),
    /// The body that was expanded.
    Body(Site),
}

pub(super) struct Frame<'a> {
    text: Text<'a>,
    origin: Origin,
    /// The statement that opened it, and how a message names that.
    opener: Option<(Site, &'static str)>,
    /// How many line breaks lie before each block of the text. Messages ask for thousands of places.
    breaks_before: OnceCell<Box<[usize]>>,
}

impl<'a> Frame<'a> {
    pub(super) fn new(
        text: Text<'a>,
        origin: Origin,
        opener: Option<(Site, &'static str)>,
    ) -> Self {
        Self { text, origin, opener, breaks_before: OnceCell::new() }
    }

    fn count_breaks(&self, before: usize) -> usize {
        const BLOCK: usize = 1024;
        let count = |bytes| memchr::memchr2_iter(b'\n', SOFT_BREAK as u8, bytes).count();
        let bytes = self.text.as_bytes();
        let totals = self.breaks_before.get_or_init(|| {
            let totals = bytes.chunks_exact(BLOCK).scan(0, |total, block| {
                *total += count(block);
                Some(*total)
            });
            [0].into_iter().chain(totals).collect()
        });
        totals[before / BLOCK] + count(&bytes[before - before % BLOCK..before])
    }
}

/// A frame is dropped when it has been read, unless a site in it or in a later one was kept.
#[derive(Default)]
pub(super) struct Frames<'a> {
    frames: Vec<Frame<'a>>,
    pub(super) current: usize,
    kept: usize,
}

impl<'a> Frames<'a> {
    /// Makes a frame the current one, and returns the one to go back to.
    pub(super) fn enter(&mut self, frame: Frame<'a>) -> usize {
        self.frames.push(frame);
        core::mem::replace(&mut self.current, self.frames.len() - 1)
    }

    pub(super) fn leave(&mut self, outer: usize) {
        self.frames.truncate(self.current.max(self.kept));
        self.current = outer;
    }

    /// A site that is good while the current frame is read.
    pub(super) fn here(&self, span: Range<usize>) -> Site {
        Site { frame: self.current, span }
    }

    /// A site that is good until the end.
    pub(super) fn keep(&mut self, span: Range<usize>) -> Site {
        self.kept = self.kept.max(self.current + 1);
        self.here(span)
    }

    /// A site that is good until the end and keeps no frame: the main file's statement that led here.
    pub(super) fn outermost(&self, span: Range<usize>) -> Site {
        let mut site = &self.here(span);
        while let Some((opener, _)) = &self.frames[site.frame].opener {
            site = opener;
        }
        site.clone()
    }

    pub(super) fn is_in_expansion(&self) -> bool {
        matches!(self.frames[self.current].origin, Origin::Body(_))
    }

    pub(super) fn text(&self, frame: usize) -> Text<'a> {
        self.frames[frame].text.clone()
    }

    /// The sites that stand for `offset` in `frame`, from there out to a file.
    fn origins(&self, frame: usize, offset: usize) -> impl Iterator<Item = (&Frame<'a>, usize)> {
        core::iter::successors(Some((&self.frames[frame], offset)), |(frame, _)| {
            match &frame.origin {
                Origin::File(_) => None,
                Origin::Body(body) => Some((&self.frames[body.frame], body.span.start)),
            }
        })
    }

    pub(super) fn file_name(&self, frame: usize) -> &str {
        match self.origins(frame, 0).last() {
            Some((Frame { origin: Origin::File(name), .. }, _)) => name,
            _ => "",
        }
    }

    pub(super) fn locations(&self, site: &Site) -> Vec<Location> {
        let first = (site.clone(), "");
        let chain =
            core::iter::successors(Some(first), |(site, _)| self.frames[site.frame].opener.clone());
        chain.map(|(site, role)| self.location(&site, role)).collect()
    }

    fn location(&self, site: &Site, role: &'static str) -> Location {
        /// How much of a line is shown on each side of the place.
        const CONTEXT: usize = 500;
        let text = &*self.frames[site.frame].text;
        let at = text.floor_char_boundary(site.span.start);
        let first = text.ceil_char_boundary(at.saturating_sub(CONTEXT));
        let last = text.floor_char_boundary(at + CONTEXT);
        let start = text[first..at].rfind(BREAKS).map_or(first, |it| first + it + 1);
        let end = text[at..last].find(BREAKS).map_or(last, |it| at + it);
        let breaks = |(frame, offset): (&Frame, usize)| frame.count_breaks(offset);
        Location {
            file: self.file_name(site.frame).to_string(),
            line: 1 + self.origins(site.frame, at).map(breaks).sum::<usize>(),
            text: text[start..end].to_string(),
            span: at - start..text.ceil_char_boundary(site.span.end).clamp(at, end) - start,
            role,
        }
    }
}

/// Turns each `/* */` comment into spaces, and keeps its line breaks.
pub(super) fn blank_block_comments(text: &str) -> Result<Option<String>> {
    let bytes = text.as_bytes();
    if memchr::memmem::find(bytes, b"/*").is_none() {
        return Ok(None);
    }
    let mut blanked = String::with_capacity(text.len());
    let (mut at, mut starts_line) = (0, true);
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at..];
        if rest.starts_with(b"/*") {
            let unclosed = || Fault::new(at..at + 2, "this comment has no end").fatal();
            let length = 4 + memchr::memmem::find(&rest[2..], b"*/").ok_or_else(unclosed)?;
            blanked.push_str(&text[blanked.len()..at]);
            let line_break = if starts_line { '\n' } else { SOFT_BREAK };
            blanked.extend(
                rest[..length].iter().map(|&it| if it == b'\n' { line_break } else { ' ' }),
            );
            at += length;
        } else if byte == b';' || rest.starts_with(b"//") || (byte == b'#' && starts_line) {
            at += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        } else {
            starts_line = byte == b'\n' || (starts_line && byte.is_ascii_whitespace());
            at += quoted_length(rest);
        }
    }
    blanked.push_str(&text[blanked.len()..]);
    Ok(Some(blanked))
}
