//! `.macro`, `.rept`, `.irp` and `.irpc`: definitions, calls and expansion.

use alloc::borrow::Cow;
use alloc::format;
use alloc::rc::Rc;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::Write;
use core::ops::Range;

use super::argument::argument;
use super::diagnostic::{Fault, Result, did_you_mean};
use super::expansion::{self, COST_OF_EXPANSION, COST_OF_RECORD};
use super::line::{Line, Lines};
use super::run::{Flow, Run};
use super::source::{Frame, Origin, Text};
use super::template::{Macro, Parameter, Piece};
use crate::limits::{MAX_OPEN_MACROS, MAX_PARAMETERS};

/// What a parameter counts for in each call, and a piece of a body once.
const COST_OF_PARAMETER: usize = 8;
const COST_OF_PIECE: usize = 24;
/// Once a `.rept` has added this much, its other rounds are taken to go on at the same pace.
const TELLING_EXPANSION: usize = 16 << 20;

const REPETITIONS: [&str; 4] = [".rept", ".rep", ".irp", ".irpc"];

/// Skips the lines up to the one that closes a body, and returns where they are.
fn body(
    lines: &mut Lines,
    opens: &[&str],
    closes: &[&str],
    span: &Range<usize>,
) -> Result<Range<usize>> {
    let (start, mut depth) = (lines.at, 0usize);
    while let (end, Some(line)) = (lines.at, lines.next()) {
        let is_in = |names: &[&str]| {
            line.peek(0) == b'.' && names.iter().any(|it| it.eq_ignore_ascii_case(line.word()))
        };
        if is_in(opens) {
            depth += 1;
        } else if is_in(closes) {
            let Some(outer) = depth.checked_sub(1) else { return Ok(start..end) };
            depth = outer;
        }
    }
    Err(Fault::new(span.clone(), format!("this has no `{}`", closes[0])))
}

impl Run<'_, '_> {
    pub(super) fn define_macro(
        &mut self,
        line: &mut Line,
        span: Range<usize>,
        lines: &mut Lines,
    ) -> Result {
        let body = self.body(lines, &[".macro"], &[".endm", ".endmacro"], &span)?;
        let start = line.at;
        let (name, name_span) = (line.name()?, line.since(start));
        let mut new = Macro { body: self.frames.keep(body), ..Macro::default() };
        line.eat(b',');
        while !line.is_done() {
            let start = line.at;
            let mut parameter =
                Parameter { name: line.name()?.to_string(), ..Parameter::default() };
            let refuse = |message| Err(Fault::new(line.since(start), message));
            if new.by_name.contains_key(&parameter.name) {
                return refuse("the macro has this parameter already".to_string());
            } else if new.parameters.last().is_some_and(|it| it.takes_the_rest) {
                return refuse("no parameter can follow a `:vararg` one".to_string());
            } else if new.parameters.len() == MAX_PARAMETERS {
                return refuse(format!(
                    "the macro is past the limit of {MAX_PARAMETERS} parameters"
                ));
            }
            if line.eat(b':') {
                match line.word() {
                    "req" => parameter.is_required = true,
                    "vararg" => parameter.takes_the_rest = true,
                    _ => return Err(line.expected("`req` or `vararg`")),
                }
                line.take_word();
            }
            if line.eat(b'=') {
                parameter.default = argument(line)?.into_owned();
            }
            new.add(parameter);
            line.eat(b',');
        }
        self.charge(2 * new.parameters.len() * COST_OF_RECORD, &span)?;
        match self.macros.try_insert(name.to_string(), Rc::new(new)) {
            Ok(_) => Ok(()),
            Err(_) => Err(Fault::new(name_span, format!("the macro `{name}` is already defined"))),
        }
    }

    /// Nested bodies are searched once for each level, so that counts as expansion.
    fn body(
        &mut self,
        lines: &mut Lines,
        opens: &[&str],
        closes: &[&str],
        span: &Range<usize>,
    ) -> Result<Range<usize>> {
        let body = body(lines, opens, closes, span)?;
        self.charge(body.len(), span).and(Ok(body))
    }

    pub(super) fn call(&mut self, called: &Macro, mut line: Line, span: Range<usize>) -> Result {
        let parameters = &called.parameters;
        self.charge(parameters.len() * COST_OF_PARAMETER, &span)?;
        let mut given: Vec<Option<Cow<str>>> = alloc::vec![None; parameters.len()];
        let (mut position, mut has_names) = (0, false);
        while !line.is_done() {
            let (start, mut after) = (line.at, line);
            let name = after.take_word();
            let index = if !name.is_empty() && after.peek(1) != b'=' && after.eat(b'=') {
                (line, has_names) = (after, true);
                called.by_name.get(name).copied().ok_or_else(|| {
                    let help = did_you_mean(name, parameters.iter().map(|it| &*it.name));
                    Fault::new(start..start + name.len(), "the macro has no such parameter")
                        .help(help)
                })?
            } else if has_names {
                return Err(line.expected("a named argument, since the one before is named"));
            } else if position >= parameters.len() {
                return Err(line.expected(&format!("no more than {} arguments", parameters.len())));
            } else {
                position
            };
            let start = line.at;
            let text = match parameters[index].takes_the_rest {
                true => line.take_until(None).into(),
                false => self.argument(&mut line)?,
            };
            if line.at > start {
                given[index] = Some(text);
            }
            position += 1;
            line.eat(b',');
        }
        let mut arguments = Vec::with_capacity(given.len());
        for (parameter, given) in parameters.iter().zip(&given) {
            if parameter.is_required && given.is_none() {
                return Err(Fault::new(
                    span,
                    format!("the macro needs the argument `{}`", parameter.name),
                ));
            }
            arguments.push(given.as_deref().unwrap_or(&parameter.default));
        }
        if self.open_macros == MAX_OPEN_MACROS {
            let message = format!("macros are nested past the limit of {MAX_OPEN_MACROS}");
            return Err(Fault::new(span, message).fatal());
        }
        let number = self.expansions;
        (self.expansions, self.open_macros) = (number + 1, self.open_macros + 1);
        let result = self.expand(called, &arguments, number, &span, "in this macro");
        self.open_macros -= 1;
        result.map(drop)
    }

    /// The pieces of a body that lies in `source`. It is split when they are first needed.
    fn pieces<'m>(
        &mut self,
        it: &'m Macro,
        source: &str,
        span: &Range<usize>,
    ) -> Result<&'m [Piece]> {
        let known = &it.pieces[usize::from(self.is_altmacro)];
        if let Some(pieces) = known.get() {
            return Ok(pieces);
        }
        let pieces = it.split(source, self.is_altmacro, self.expansion.room() / COST_OF_PIECE);
        let pieces = pieces.ok_or_else(|| expansion::too_large(span))?;
        self.charge(pieces.len() * COST_OF_PIECE, span)?;
        Ok(known.get_or_init(|| pieces))
    }

    /// Substitutes and reads a body. Says whether it was read to its end.
    fn expand(
        &mut self,
        it: &Macro,
        arguments: &[&str],
        number: usize,
        span: &Range<usize>,
        role: &'static str,
    ) -> Result<bool> {
        let source = self.frames.text(it.body.frame);
        let pieces = self.pieces(it, &source, span)?;
        let length_of = |piece: &Piece| match *piece {
            Piece::Parameter(index) => arguments[index].len(),
            _ => 0,
        };
        let length = pieces.iter().map(length_of).fold(it.body.span.len(), usize::saturating_add);
        self.charge(length.saturating_add(COST_OF_EXPANSION), span)?;
        let mut text = String::with_capacity(length);
        for piece in pieces {
            match *piece {
                Piece::Text(ref range) => text.push_str(&source[range.clone()]),
                Piece::Parameter(index) => text.push_str(arguments[index]),
                Piece::AllExpansions => _ = write!(text, "{number}"),
                Piece::OwnExpansions => _ = write!(text, "{}", it.expansions.get()),
            }
        }
        it.expansions.set(it.expansions.get() + 1);
        let text = Text::Shared(Rc::new(text));
        let opener = Some((self.frames.here(span.clone()), role));
        let origin = Origin::Body(it.body.clone());
        let outer = self.frames.enter(Frame::new(text.clone(), origin, opener));
        let open_conditions = self.conditions.len();
        let result = self.nested(span, |run| run.statements(Lines::new(&text, 0..text.len())));
        self.frames.leave(outer);
        let flow = self.flow;
        if flow == Flow::Exit {
            self.conditions.truncate(open_conditions);
            self.flow = Flow::Next;
        }
        result.and(Ok(flow == Flow::Next))
    }

    /// `name` is one of [`REPETITIONS`].
    pub(super) fn repeat(
        &mut self,
        name: &str,
        line: &mut Line,
        span: Range<usize>,
        lines: &mut Lines,
    ) -> Result {
        const ROLE: &str = "in this repetition";
        let body = self.body(lines, &REPETITIONS, &[".endr"], &span)?;
        let mut it = Macro { body: self.frames.here(body), ..Macro::default() };
        let number = self.expansions;
        if name.starts_with(".rep") {
            let count = usize::try_from(self.within(line, 0..=i64::MAX)?).unwrap_or(usize::MAX);
            line.finish()?;
            let start = self.expansion.size;
            for round in 0..count {
                let each = match self.expansion.size - start {
                    added @ TELLING_EXPANSION.. if round > 1 => added / round,
                    _ => it.body.span.len() + COST_OF_EXPANSION,
                };
                self.foresee((count - round).saturating_mul(each), &span)?;
                if !self.expand(&it, &[], number, &span, ROLE)? {
                    break;
                }
            }
            return Ok(());
        }
        it.add(Parameter { name: line.name()?.to_string(), ..Parameter::default() });
        line.expect(b',')?;
        let mut values = Vec::new();
        while !line.is_done() {
            values.push(self.argument(line)?);
            self.foresee(values.len() * COST_OF_EXPANSION, &span)?;
            line.eat(b',');
        }
        if name == ".irpc" {
            let [word] = &values[..] else { return Err(Fault::new(span, "this takes one word")) };
            self.foresee(word.chars().count().saturating_mul(COST_OF_EXPANSION), &span)?;
            values = word.chars().map(|letter| letter.to_string().into()).collect();
        }
        for value in values {
            if !self.expand(&it, &[&value], number, &span, ROLE)? {
                break;
            }
        }
        Ok(())
    }
}
