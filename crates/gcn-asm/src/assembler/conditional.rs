//! `.if` and its kin.

use alloc::format;
use core::ops::Range;

use super::diagnostic::{Fault, Result};
use super::directive::lowercase;
use super::line::Line;
use super::run::Run;
use super::source::Site;
use crate::limits::MAX_OPEN_CONDITIONS;

/// An open `.if`.
pub(super) struct Condition {
    /// Where it is, or the statement of the main file that led to it.
    pub(super) site: Site,
    is_active: bool,
    /// Whether no later branch may be taken.
    is_settled: bool,
    has_else: bool,
}

type Test = fn(&mut Run, &mut Line) -> Result<bool>;

fn test_of(name: &str) -> Option<Test> {
    Some(match name {
        ".if" | ".ifne" | ".elseif" => |run, line| Ok(run.integer(line)? != 0),
        ".ifeq" => |run, line| Ok(run.integer(line)? == 0),
        ".ifgt" => |run, line| Ok(run.integer(line)? > 0),
        ".ifge" => |run, line| Ok(run.integer(line)? >= 0),
        ".iflt" => |run, line| Ok(run.integer(line)? < 0),
        ".ifle" => |run, line| Ok(run.integer(line)? <= 0),
        ".ifdef" => |run, line| Ok(run.symbols.is_defined(line.name()?)),
        ".ifndef" | ".ifnotdef" => |run, line| Ok(!run.symbols.is_defined(line.name()?)),
        ".ifb" => |_, line| Ok(line.take_until(None).is_empty()),
        ".ifnb" => |_, line| Ok(!line.take_until(None).is_empty()),
        ".ifc" | ".ifeqs" => |_, line| are_same(line),
        ".ifnc" | ".ifnes" => |_, line| Ok(!are_same(line)?),
        _ => return None,
    })
}

fn are_same(line: &mut Line) -> Result<bool> {
    let first = line.take_until(Some(b','));
    line.expect(b',')?;
    Ok(first == line.take_until(None))
}

impl Run<'_, '_> {
    #[inline]
    pub(super) fn is_skipping(&self) -> bool {
        self.conditions.last().is_some_and(|open| !open.is_active)
    }

    /// Follows a directive if it is a conditional one, and says whether it was.
    pub(super) fn conditional(
        &mut self,
        word: &str,
        line: &mut Line,
        span: &Range<usize>,
    ) -> Result<bool> {
        if !matches!(word.as_bytes().get(1), Some(b'i' | b'e' | b'I' | b'E')) {
            return Ok(false);
        }
        let name = &*lowercase(word);
        let test = test_of(name);
        let stray = || Fault::new(span.clone(), "this follows no `.if`, or follows an `.else`");
        match name {
            ".endif" => {
                return self.conditions.pop().ok_or_else(stray).and(line.finish()).and(Ok(true));
            }
            ".else" | ".elseif" => {
                let open =
                    self.conditions.last_mut().filter(|open| !open.has_else).ok_or_else(stray)?;
                (open.is_active, open.has_else) = (false, test.is_none());
            }
            _ if test.is_some() && self.conditions.len() == MAX_OPEN_CONDITIONS => {
                let message =
                    format!("conditions are nested past the limit of {MAX_OPEN_CONDITIONS}");
                return Err(Fault::new(span.clone(), message).fatal());
            }
            _ if test.is_some() => {
                let (site, is_settled) = (self.frames.outermost(span.clone()), self.is_skipping());
                self.conditions.push(Condition {
                    site,
                    is_active: false,
                    is_settled,
                    has_else: false,
                });
            }
            _ => return Ok(false),
        }
        let last = self.conditions.len() - 1;
        // After an error in the test, no branch is taken.
        if !core::mem::replace(&mut self.conditions[last].is_settled, true) {
            let holds = test.map_or(Ok(true), |test| test(self, line))?;
            line.finish()?;
            (self.conditions[last].is_active, self.conditions[last].is_settled) = (holds, holds);
        }
        Ok(true)
    }
}
