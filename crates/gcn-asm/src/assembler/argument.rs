//! Where an argument of a macro ends.

use alloc::borrow::Cow;
use alloc::string::{String, ToString};

use super::diagnostic::Result;
use super::line::Line;
use super::run::Run;

/// Reads one argument. Outside parentheses a space ends it, unless an operator is on either side.
pub(super) fn argument<'t>(line: &mut Line<'t>) -> Result<Cow<'t, str>> {
    let (mut text, mut depth, mut joins) = (Cow::Borrowed(""), 0usize, true);
    while !line.is_done() && (depth > 0 || line.peek(0) != b',') {
        let is_operator = b"+-~/*=|^&!<>".contains(&line.peek(0));
        if line.follows_space() && !text.is_empty() {
            if depth > 0 {
                text += " ";
            } else if !joins && !is_operator {
                break;
            }
        }
        let token = match line.rest().as_bytes() {
            [b'=' | b'!' | b'<' | b'>', b'=', ..] => {
                let comparison = &line.rest()[..2];
                line.advance(comparison.len());
                comparison
            }
            [b'=', ..] => return Err(line.expected("an argument")),
            _ => line.take_token(),
        };
        depth = (depth + usize::from(token == "(")).saturating_sub(usize::from(token == ")"));
        text += token.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(token);
        joins = is_operator;
    }
    if depth > 0 { Err(line.expected("`)`")) } else { Ok(text) }
}

/// Reads `<text>`, in which `!` escapes.
fn bracketed(line: &mut Line) -> Option<String> {
    let mut letters = line.rest().strip_prefix('<')?.chars();
    let mut text = String::new();
    loop {
        match letters.next()? {
            '>' => break,
            '!' => text.push(letters.next()?),
            letter => text.push(letter),
        }
    }
    line.advance(line.rest().len() - letters.as_str().len());
    Some(text)
}

impl Run<'_, '_> {
    /// Reads an argument with the forms that `.altmacro` adds.
    pub(super) fn argument<'t>(&mut self, line: &mut Line<'t>) -> Result<Cow<'t, str>> {
        if self.is_altmacro && line.eat(b'%') {
            Ok(self.integer(line)?.to_string().into())
        } else if self.is_altmacro && line.peek(0) == b'<' {
            if let Some(text) = bracketed(line) {
                return Ok(text.into());
            }
            // The next argument may search the same text for a `>` again.
            self.charge(line.rest().len(), &(line.at..line.at + 1))?;
            argument(line)
        } else {
            argument(line)
        }
    }
}
